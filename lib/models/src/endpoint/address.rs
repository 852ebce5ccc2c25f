//! Where an endpoint is.

use std::fmt::{self, Display};

use http::Uri;
use scanpath_engine::config::{FromValue, Value};

const ROUTE: &str = "/chat/completions";
const EXAMPLE: &str = "such as `http://127.0.0.1:8000/v1`";

/// The URL that requests are posted to. Its shape is `Text`, which no client of a server may set.
#[derive(Clone)]
pub struct Address(pub Uri);

impl Address {
    /// A server's root, the base URL that its manual gives, and the route's own URL all serve.
    fn parse(text: &str) -> Result<Self, String> {
        let wrong = || format!("it must be a URL that starts with http:// or https://, {EXAMPLE}");
        let given: Uri = text.trim().parse().map_err(|_| wrong())?;
        let scheme = given.scheme_str().filter(|scheme| ["http", "https"].contains(scheme));
        let authority = given.authority().filter(|authority| !authority.host().is_empty());
        let (scheme, authority) = scheme.zip(authority).ok_or_else(wrong)?;
        if authority.as_str().contains('@') {
            return Err("a password in a URL would be kept in logs; put the key in SCANPATH_API_KEY".into());
        }
        if authority.as_str() != authority.host() && authority.port().is_none() {
            return Err(format!("its port must be a number up to 65535, {EXAMPLE}"));
        }
        let base = match given.path().trim_end_matches('/') {
            "" => "/v1",
            path => path.strip_suffix(ROUTE).unwrap_or(path),
        };
        let query = given.query().map(|query| format!("?{query}")).unwrap_or_default();
        format!("{scheme}://{authority}{base}{ROUTE}{query}").parse().map(Self).map_err(|_| wrong())
    }

    pub fn is_on_this_machine(&self) -> bool {
        scanpath_engine::network::is_this_machine(self.0.host().unwrap_or_default())
    }

    pub fn is_encrypted(&self) -> bool {
        self.0.scheme_str() == Some("https")
    }
}

impl FromValue for Address {
    fn from_value(value: &Value) -> Result<Self, String> {
        Self::parse(&String::from_value(value)?)
    }
}

/// Without its query, which may hold a secret.
impl Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.to_string().split('?').next().unwrap_or_default().fmt(out)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_root_a_base_and_the_route_itself_lead_to_one_url() {
        for path in ["", "/", "/v1", "/v1/", "/v1/chat/completions"] {
            let address = Address::parse(&format!("HTTP://localhost:80{path}")).unwrap();
            assert_eq!(address.0, "http://localhost:80/v1/chat/completions", "{path}");
        }
    }

    #[test]
    fn a_query_is_sent_but_not_shown() {
        let address = Address::parse("https://models.example/mine?key=secret").unwrap();
        assert_eq!(address.0, "https://models.example/mine/chat/completions?key=secret");
        assert_eq!(address.to_string(), "https://models.example/mine/chat/completions");
    }

    #[test]
    fn what_is_no_plain_web_address_is_refused() {
        for text in
            ["localhost:80", "file:///v1", "http://", "http://a:b@localhost", "http://localhost:99999"]
        {
            assert!(Address::parse(text).is_err(), "{text}");
        }
    }
}
