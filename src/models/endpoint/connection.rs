//! Posts one request, and tells the faults that may pass from those that will not.

use std::time::Duration;

use ureq::http::{HeaderValue, StatusCode};
use ureq::tls::{RootCerts, TlsConfig};

use super::address::Address;
use super::reply::{self, Reply};
use crate::error::{Error, Result};

const KEY: &str = "SCANPATH_API_KEY";
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
const MOST_REPLY_BYTES: u64 = 1 << 20;

/// Why one try gave no reply.
pub enum Fault {
    /// Another try may do better, after at least this long.
    Passing(String, Duration),
    /// The server does not take this request.
    Refused(StatusCode, String),
}

pub struct Connection {
    address: Address,
    timeout: Duration,
    agent: ureq::Agent,
    key: Option<String>,
}

impl Connection {
    /// It sends nothing yet.
    pub fn new(address: Address, timeout: Duration) -> Result<Self> {
        let key = std::env::var(KEY).ok().map(|key| key.trim().to_owned()).filter(|key| !key.is_empty());
        if key.as_ref().is_some_and(|key| HeaderValue::from_str(key).is_err()) {
            return Err(Error::input(format!("{KEY} holds a line break or another control character")));
        }
        let proxy = ureq::Proxy::try_from_env()
            .filter(|proxy| !address.is_on_this_machine() && !proxy.is_no_proxy(&address.0));
        let config = ureq::Agent::config_builder()
            .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
            .proxy(proxy)
            // Pictures go only where the run has said that they do.
            .max_redirects(0)
            .http_status_as_error(false)
            .timeout_global(Some(timeout));
        Ok(Self { address, timeout, agent: config.build().new_agent(), key })
    }

    /// Completes "pictures are sent".
    pub fn route(&self) -> String {
        let Self { address, agent, .. } = self;
        let secrecy =
            if address.is_on_this_machine() || address.is_encrypted() { "" } else { "unencrypted " };
        let proxy = agent.config().proxy().map(|proxy| format!(" through the proxy {}", proxy.host()));
        format!("{secrecy}to {address}{}", proxy.unwrap_or_default())
    }

    pub fn post(&self, request: &str) -> Result<Reply, Fault> {
        let mut post = self.agent.post(&self.address.0).content_type("application/json");
        if let Some(key) = &self.key {
            post = post.header("authorization", format!("Bearer {key}"));
        }
        let broken = |cause| {
            let cause = match cause {
                ureq::Error::Timeout(_) => {
                    format!("did not answer within the `timeout` of {:?}", self.timeout)
                }
                cause => format!("gave no answer: {cause}"),
            };
            Fault::Passing(cause, Duration::ZERO)
        };
        let (head, body) = post.send(request).map_err(broken)?.into_parts();
        let body = body.into_with_config().limit(MOST_REPLY_BYTES).lossy_utf8(true).read_to_string();
        let (status, body) = (head.status, body.map_err(broken)?);
        if let Some(reply) = Reply::parse(&body).filter(|_| status.is_success()) {
            return Ok(reply);
        }
        let what =
            if status.is_success() { "with no chat completion".to_owned() } else { status.to_string() };
        let cause = match reply::complaint(&body, self.key.as_deref()) {
            complaint if complaint.is_empty() => format!("answered {what}"),
            complaint => format!("answered {what} ({complaint})"),
        };
        if matches!(status.as_u16(), 200..300 | 408 | 429 | 500..) {
            let asked = head.headers.get("retry-after").and_then(|value| value.to_str().ok()?.parse().ok());
            let asked = asked.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
            return Err(Fault::Passing(cause, asked.unwrap_or_default().min(LONGEST_PAUSE)));
        }
        Err(Fault::Refused(status, cause))
    }

    /// What to do about a refusal.
    pub fn cure(&self, status: StatusCode, model: &str) -> String {
        match status.as_u16() {
            401 | 403 if self.key.is_none() => format!("put its key in the variable {KEY}"),
            401 | 403 => format!("check the key in {KEY}"),
            300..=399 => "pictures follow no redirect, so give `endpoint` the final URL".to_owned(),
            _ => format!("check `endpoint`, and that it has a model `{model}` that takes pictures"),
        }
    }
}
