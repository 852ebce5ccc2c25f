//! Asks a model on an OpenAI-compatible server about pictures.

mod address;
mod connection;
mod dialect;
mod reply;

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use base64::prelude::*;
use scanpath_engine::config::Keys;
use scanpath_engine::data::{Picture, Size};
use scanpath_engine::engine::on_thread;
use scanpath_engine::error::{Error, Result};
use scanpath_engine::locks::lock;
use scanpath_engine::notices;
use serde_json::{Value, json};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::compute::{Compute, jpeg};
use address::Address;
use connection::{Connection, Fault};
use dialect::Dialect;
pub use reply::Reply;

const MOST_REQUESTS: u32 = 64;
/// The pauses between the tries of one request, unless the server asks for longer ones.
const PAUSES: [Duration; 3] = [Duration::from_millis(500), Duration::from_secs(1), Duration::from_secs(2)];
/// How long a run that has been stopped still waits for answers.
const WINDING_DOWN: Duration = Duration::from_secs(3);
/// The longer side of the pictures that are sent: what the built-in models see.
const SIDE: u32 = 512;

/// What a node's keys say about an endpoint.
#[derive(Clone)]
pub struct Endpoint {
    address: Address,
    model: String,
    timeout: Duration,
    /// How many may be in flight.
    pub requests: usize,
}

impl Endpoint {
    /// Reads all its keys but `model`, whose value is given.
    pub fn read(keys: &mut Keys, model: Option<String>) -> Option<Self> {
        let about = "The URL of an OpenAI-compatible server, such as `http://127.0.0.1:8000/v1`, which is sent \
                     the pictures and any words. Its key is taken from SCANPATH_API_KEY.";
        let address: Option<Address> = keys.optional("endpoint", about);
        let about = "Whether pictures and the key may go to an `endpoint` on another machine by `http://`, \
                     unencrypted.";
        let allows_plain_http: bool = keys.or("plain_http", "false", about);
        let is_exposed = |address: &Address| !address.is_encrypted() && !address.is_on_this_machine();
        if address.as_ref().is_some_and(is_exposed) && !allows_plain_http {
            keys.reject(
                "endpoint",
                "pictures and any key would go to another machine unencrypted; use https://, or give this node \
                 `plain_http: true` on a network that you trust",
            );
        }
        let about = "How many requests to an `endpoint` are in flight, from 1 to 64.";
        let requests: u32 = keys.or("requests", "4", about);
        if !(1..=MOST_REQUESTS).contains(&requests) {
            keys.reject("requests", &format!("it must be from 1 to {MOST_REQUESTS}"));
        }
        let about = "How long an `endpoint` has for one try of a request.";
        let timeout = keys.duration_up_to(3600, "timeout", "60s", about);
        if timeout.is_zero() {
            keys.reject("timeout", "it must be above 0");
        }
        if address.is_some() && !keys.has("model") {
            keys.reject("endpoint", "it needs `model: NAME`, the name that the server has for its model");
        }
        Some(Self { address: address?, model: model?, timeout, requests: requests as usize })
    }

    /// Says where pictures will go. `stopped` is cancelled when the run is stopped.
    pub fn open(&self, compute: Arc<dyn Compute>, stopped: CancellationToken) -> Result<Arc<Client>> {
        let connection = Connection::new(self.address.clone(), self.timeout)?;
        let route = connection.route();
        let model = &self.model;
        notices::note("endpoint", format_args!("pictures are sent {route}, for the model `{model}`"));
        Ok(Arc::new(Client {
            endpoint: self.clone(),
            connection,
            compute,
            stopped,
            deadline: OnceLock::new(),
            dialect: Mutex::default(),
            has_answered: AtomicBool::new(false),
        }))
    }
}

pub struct Client {
    endpoint: Endpoint,
    connection: Connection,
    compute: Arc<dyn Compute>,
    stopped: CancellationToken,
    /// When all requests are given up, once the run has been stopped.
    deadline: OnceLock<Instant>,
    dialect: Mutex<Dialect>,
    has_answered: AtomicBool,
}

impl Client {
    pub fn model(&self) -> &str {
        &self.endpoint.model
    }

    /// The model's answer to `question`. `None` if the request was given up. That is an error instead
    /// if the server has not answered any request, which means a wrong URL, model or key.
    pub async fn ask(&self, pictures: Vec<Picture>, question: &str) -> Result<Option<Reply>> {
        let compute = self.compute.clone();
        let encode =
            move || pictures.iter().map(|picture| data_url(picture, &*compute)).collect::<Result<Vec<_>>>();
        let urls = on_thread(encode).await?.into_iter();
        let pictures = urls.map(|url| json!({ "type": "image_url", "image_url": { "url": url } }));
        let content = Value::from_iter(pictures.chain([json!({ "type": "text", "text": question })]));
        tokio::select! {
            biased;
            () = self.out_of_time() => Ok(None),
            reply = self.keep_trying(&content) => reply,
        }
    }

    async fn out_of_time(&self) {
        self.stopped.cancelled().await;
        tokio::time::sleep_until(*self.deadline.get_or_init(|| Instant::now() + WINDING_DOWN)).await;
    }

    async fn keep_trying(&self, content: &Value) -> Result<Option<Reply>> {
        let Endpoint { address, model, .. } = &self.endpoint;
        let mut pauses = PAUSES.iter();
        let mut dialect = *lock(&self.dialect);
        let (cause, cure) = loop {
            match self.connection.post(dialect.request(model, content).to_string()).await {
                Ok(reply) if reply.has_only_thoughts => match dialect.after_only_thoughts() {
                    Some(next) => dialect = next,
                    None => {
                        let cure = "turn the model's thinking off on the server, or choose another `model`";
                        break ("gave thoughts and no answer".to_owned(), cure.to_owned());
                    }
                },
                Ok(reply) => {
                    let mut known = lock(&self.dialect);
                    *known = known.with(dialect);
                    self.has_answered.store(true, Relaxed);
                    return Ok(Some(reply));
                }
                Err(Fault::Passing(cause, asked)) => match pauses.next() {
                    Some(&pause) => tokio::time::sleep(pause.max(asked)).await,
                    None => break (cause, self.connection.cure(None, model)),
                },
                Err(Fault::Refused(status, cause)) => match dialect.after_refusal(status.as_u16(), &cause) {
                    Some(next) => dialect = next,
                    None => break (cause, self.connection.cure(Some(status), model)),
                },
            }
        };
        if !self.has_answered.load(Relaxed) {
            return Err(Error::input(format!("{address} {cause}; {cure}")));
        }
        notices::warn("endpoint-failed", format_args!("a request was given up: {address} {cause}"));
        Ok(None)
    }
}

fn data_url(picture: &Picture, compute: &dyn Compute) -> Result<String> {
    let Size { width, height } = picture.size();
    let scaled = |side: u32| (side * SIDE / width.max(height)).max(1);
    let size = Size::new(scaled(width), scaled(height));
    let bytes = jpeg(&compute.rgb(picture, size)?, size).map_err(Error::failed)?;
    Ok(format!("data:image/jpeg;base64,{}", BASE64_STANDARD.encode(bytes)))
}
