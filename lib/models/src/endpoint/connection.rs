//! Posts one request, and tells transient failures from permanent ones.

use std::time::Duration;

use hyper_util::client::proxy::matcher::Matcher;
use reqwest::header::{CONTENT_TYPE, HeaderValue};
use reqwest::{Response, StatusCode};
use scanpath_engine::error::{Error, Result};
use scanpath_engine::network::causes;

use super::address::Address;
use super::reply::{self, Reply};

const KEY: &str = "SCANPATH_API_KEY";
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
const MOST_REPLY_BYTES: usize = 1 << 20;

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
    client: reqwest::Client,
    /// The host of the proxy that the environment names for this address.
    proxy: Option<String>,
    key: Option<String>,
}

impl Connection {
    /// Sets up the HTTP client without sending anything.
    pub fn new(address: Address, timeout: Duration) -> Result<Self> {
        let key = std::env::var(KEY).ok().map(|key| key.trim().to_owned()).filter(|key| !key.is_empty());
        if key.as_ref().is_some_and(|key| HeaderValue::from_str(key).is_err()) {
            return Err(Error::input(format!("{KEY} holds a line break or another control character")));
        }
        // Pictures go only where the run has said that they do.
        let mut builder =
            reqwest::Client::builder().redirect(reqwest::redirect::Policy::none()).timeout(timeout);
        let mut proxy = None;
        if address.is_on_this_machine() {
            builder = builder.no_proxy();
        } else if let Some(found) = Matcher::from_system().intercept(&address.0) {
            proxy = found.uri().host().map(str::to_owned);
        }
        let client = builder.build().map_err(|cause| Error::failed(causes(&cause)))?;
        Ok(Self { address, timeout, client, proxy, key })
    }

    /// Describes the destination, in words that complete "pictures are sent".
    pub fn route(&self) -> String {
        let Self { address, proxy, .. } = self;
        let secrecy =
            if address.is_on_this_machine() || address.is_encrypted() { "" } else { "unencrypted " };
        let proxy = proxy.as_ref().map(|host| format!(" through the proxy {host}"));
        format!("{secrecy}to {address}{}", proxy.unwrap_or_default())
    }

    fn broken(&self, cause: reqwest::Error) -> Fault {
        let text = if cause.is_timeout() {
            format!("did not answer within the `timeout` of {:?}", self.timeout)
        } else {
            // The URL's query may hold a secret.
            format!("gave no answer: {}", causes(&cause.without_url()))
        };
        Fault::Passing(text, Duration::ZERO)
    }

    async fn body_of(&self, response: &mut Response) -> Result<String, Fault> {
        let mut bytes = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(|cause| self.broken(cause))? {
            bytes.extend(chunk);
            if bytes.len() > MOST_REPLY_BYTES {
                let text = format!("gave an answer over the limit of {MOST_REPLY_BYTES} bytes");
                return Err(Fault::Passing(text, Duration::ZERO));
            }
        }
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    pub async fn post(&self, request: String) -> Result<Reply, Fault> {
        let mut post = self.client.post(self.address.0.to_string()).header(CONTENT_TYPE, "application/json");
        if let Some(key) = &self.key {
            post = post.bearer_auth(key);
        }
        let mut response = post.body(request).send().await.map_err(|cause| self.broken(cause))?;
        let body = self.body_of(&mut response).await?;
        let status = response.status();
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
            let asked =
                response.headers().get("retry-after").and_then(|value| value.to_str().ok()?.parse().ok());
            let asked = asked.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
            return Err(Fault::Passing(cause, asked.unwrap_or_default().min(LONGEST_PAUSE)));
        }
        Err(Fault::Refused(status, cause))
    }

    /// What to do about a refusal with this `status`, or about a request that always fails.
    pub fn cure(&self, status: Option<StatusCode>, model: &str) -> String {
        match status.map_or(0, |status| status.as_u16()) {
            401 | 403 if self.key.is_none() => format!("put its key in the variable {KEY}"),
            401 | 403 => format!("check the key in {KEY}"),
            300..=399 => "pictures follow no redirect, so give `endpoint` the final URL".to_owned(),
            _ => format!("check `endpoint`, and that it has a model `{model}` that takes pictures"),
        }
    }
}
