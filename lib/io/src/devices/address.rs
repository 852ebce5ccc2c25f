//! The addresses of devices: `lsl://NAME`, `neon://HOST` and `pupil://HOST:PORT`.

use std::fmt;

use http::uri::Authority;
use scanpath_engine::error::Result;

use crate::media::Input;

const NEON_PORT: u16 = 8080;
const PUPIL_PORT: u16 = 50020;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Host {
    /// An IPv6 address is in brackets.
    pub name: String,
    pub port: u16,
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.name, self.port)
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Address {
    /// An LSL stream, by its name.
    Lsl(String),
    Neon(Host),
    Pupil(Host),
}

impl Address {
    /// `None` if the input is no device.
    pub fn of(input: &Input) -> Result<Option<Self>> {
        let Input::Uri(uri) = input else { return Ok(None) };
        let Some((scheme, rest)) = uri.split_once("://") else { return Ok(None) };
        let host = |usual_port| {
            let written = rest.trim().trim_end_matches('/');
            let authority = written.parse::<Authority>().ok().filter(|it| !it.host().is_empty());
            let host = authority.and_then(|authority| {
                let port = if written == authority.host() { usual_port } else { authority.port_u16()? };
                Some(Host { name: authority.host().to_lowercase(), port }).filter(|_| !written.contains('@'))
            });
            let example =
                format!("write it as in {scheme}://192.168.1.20 or {scheme}://192.168.1.20:{usual_port}");
            host.ok_or_else(|| input.fault(format!("this is no device's address; {example}")))
        };
        Ok(match scheme.to_lowercase().as_str() {
            "lsl" => Some(Self::Lsl(rest.trim().to_owned())),
            "neon" => Some(Self::Neon(host(NEON_PORT)?)),
            "pupil" => Some(Self::Pupil(host(PUPIL_PORT)?)),
            _ => None,
        })
    }

    /// Whether `input` has a device's scheme, even if the rest of it is wrong.
    pub fn is_meant_by(input: &Input) -> bool {
        !matches!(Self::of(input), Ok(None))
    }
}

#[test]
fn a_port_may_be_left_out_and_anything_more_is_refused() {
    let of = |text: &str| Address::of(&Input::Uri(text.to_owned()));
    let host = |name: &str, port| Host { name: name.to_owned(), port };
    assert_eq!(of("NEON://Neon.local/").unwrap(), Some(Address::Neon(host("neon.local", 8080))));
    assert_eq!(of("pupil://[::1]:5").unwrap(), Some(Address::Pupil(host("[::1]", 5))));
    assert_eq!(of("lsl://Eye tracker").unwrap(), Some(Address::Lsl("Eye tracker".to_owned())));
    assert_eq!(of("rtsp://camera").unwrap(), None);
    for wrong in ["neon://", "neon://a:port", "neon://a:70000", "neon://a/b", "pupil://me@a:1"] {
        assert!(of(wrong).is_err(), "{wrong}");
    }
}
