//! Tells this machine's addresses from others.

use std::net::IpAddr;

fn address(host: &str) -> Option<IpAddr> {
    host.trim_matches(['[', ']']).parse().ok()
}

/// No name is looked up.
pub fn is_loopback_name(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost") || address(host).is_some_and(|address| address.is_loopback())
}

/// Whether what is sent to `host` stays on this machine.
pub fn is_this_machine(host: &str) -> bool {
    is_loopback_name(host) || address(host).is_some_and(|address| address.is_unspecified())
}
