//! What all users of the network share: telling this machine's addresses from others, and describing errors.

use std::net::IpAddr;

fn address(host: &str) -> Option<IpAddr> {
    host.trim_matches(['[', ']']).parse().ok()
}

/// An error with all that led to it. An HTTP client's own message rarely says what went wrong.
pub fn causes(error: &(dyn std::error::Error + 'static)) -> String {
    let chain = std::iter::successors(Some(error), |error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

/// Whether `host` is `localhost` or a loopback address. It makes no DNS lookup.
pub fn is_loopback_name(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost") || address(host).is_some_and(|address| address.is_loopback())
}

/// Whether what is sent to `host` stays on this machine.
pub fn is_this_machine(host: &str) -> bool {
    is_loopback_name(host) || address(host).is_some_and(|address| address.is_unspecified())
}
