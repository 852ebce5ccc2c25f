use std::path::PathBuf;
use std::time::{Duration, Instant};

use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt};
use scanpath_engine::data::{Caption, Look, Message, ScoredWord, Time, parse_duration};
use scanpath_engine::error::{Error, Result};
use scanpath_engine::terminal;
use serde_json::{Map, Value, json};
use tonic::transport::{Certificate, ClientTlsConfig, Endpoint};
use tonic::{Code, Status};

use crate::run::output::print::caption_line;
use crate::server::Token;
use crate::server::proto::caption_event::Event;
use crate::server::proto::scanpath_client::ScanpathClient;
use crate::server::proto::subscribe_response::Item;
use crate::server::proto::{
    self, End, Outcome, SubscribeCaptionsRequest, SubscribeRequest, SubscribeResponse,
};

const TIMEOUT: Duration = Duration::from_secs(5);

/// Print a served run's captions, or another stream, until it ends, resuming after a lost connection
#[derive(clap::Args)]
pub struct Args {
    /// The server, such as 127.0.0.1:50051, or https://HOST:PORT for TLS
    #[arg(value_name = "ADDR")]
    address: String,
    /// The run's id, if the server has several
    run: Option<String>,
    /// Skip the messages up to this number
    #[arg(long, value_name = "SEQ", default_value_t = 0)]
    after_seq: u64,
    /// Any of the run's streams. All but captions are printed as JSON lines
    #[arg(long, value_name = "NAME")]
    stream: Option<String>,
    /// Print JSON lines
    #[arg(long)]
    json: bool,
    /// How long the server may be out of reach before this gives up
    #[arg(long, value_name = "T", default_value = "5s", value_parser = parse_duration)]
    patience: Duration,
    /// A file with the server's token, instead of SCANPATH_TOKEN
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// Use TLS, and trust this certificate instead of the system's
    #[arg(long, value_name = "FILE")]
    tls_ca: Option<PathBuf>,
    /// Send the token to another machine without TLS, since something else encrypts it
    #[arg(long, conflicts_with = "tls_ca")]
    no_tls: bool,
}

impl Args {
    fn endpoint(&self) -> Result<Endpoint> {
        let address = &self.address;
        let has_tls = self.tls_ca.is_some() || address.starts_with("https://");
        let scheme = if has_tls { "https" } else { "http" };
        let uri = match address.trim_start_matches(':').parse::<u16>() {
            Ok(port) => format!("{scheme}://127.0.0.1:{port}"),
            Err(_) => {
                format!("{scheme}://{}", address.trim_start_matches("http://").trim_start_matches("https://"))
            }
        };
        let endpoint = Endpoint::from_shared(uri).map_err(|_| {
            Error::input(format!("`{address}` is not an address; write it as in 127.0.0.1:50051"))
        })?;
        let endpoint = endpoint
            .connect_timeout(TIMEOUT)
            .timeout(TIMEOUT)
            .http2_keep_alive_interval(Duration::from_secs(20));
        let trusted = match &self.tls_ca {
            Some(path) => ClientTlsConfig::new()
                .ca_certificate(Certificate::from_pem(scanpath_engine::config::read_text(path)?)),
            None if has_tls => ClientTlsConfig::new().with_native_roots(),
            None => return Ok(endpoint),
        };
        endpoint.tls_config(trusted).map_err(|cause| Error::input(format!("cannot use TLS: {cause}")))
    }

    pub async fn run(self) -> Result<()> {
        let address = &self.address;
        let endpoint = self.endpoint()?;
        let token = Token::read(self.token_file.as_deref())?;
        let is_exposed = endpoint.uri().scheme_str() != Some("https")
            && !scanpath_engine::network::is_this_machine(endpoint.uri().host().unwrap_or_default());
        if token.is_some() && is_exposed && !self.no_tls {
            return Err(Error::input(format!(
                "the token would go to {address} unencrypted; write https://{address}, or give --no-tls if \
                 something else encrypts it"
            )));
        }
        let mut position = SubscribeCaptionsRequest {
            run: self.run.clone().unwrap_or_default(),
            after_seq: self.after_seq,
            stream: self.stream.clone().unwrap_or_default(),
            notices_after_seq: Some(0),
        };
        let mut last_heard = Instant::now();
        loop {
            let status = match self.follow(&endpoint, token.as_ref(), &mut position, &mut last_heard).await? {
                Ok(end) => return conclude(&end),
                Err(status) => status,
            };
            match status.code() {
                Code::NotFound
                | Code::InvalidArgument
                | Code::Unimplemented
                | Code::Unauthenticated
                | Code::PermissionDenied => {
                    return Err(Error::input(format!("{address}: {}", status.message())));
                }
                _ if last_heard.elapsed() > self.patience => {
                    return Err(Error::failed(format!(
                        "cannot reach {address} ({}); is `scanpath serve` or `run --listen` running there?",
                        status.message()
                    )));
                }
                _ => tokio::time::sleep(Duration::from_millis(200)).await,
            }
        }
    }

    /// Prints what one connection brings, and moves `position` along.
    async fn follow(
        &self,
        endpoint: &Endpoint,
        token: Option<&Token>,
        position: &mut SubscribeCaptionsRequest,
        last_heard: &mut Instant,
    ) -> Result<Result<End, Status>> {
        let mut events = match open(endpoint, token, position.clone()).await {
            Ok(events) => events,
            Err(status) => return Ok(Err(status)),
        };
        loop {
            let received = events
                .try_next()
                .await
                .and_then(|event| event.ok_or_else(|| Status::unavailable("the stream closed early")));
            *last_heard = Instant::now();
            let event = match received {
                Ok(event) => event,
                Err(status) => return Ok(Err(status)),
            };
            position.run = event.run;
            position.after_seq = position.after_seq.max(event.seq);
            match event.item {
                Some(Item::Caption(caption)) => terminal::result(&self.line(caption))?,
                Some(item) if event.seq > 0 => {
                    terminal::result(&json_line(&position.stream, event.seq, item))?
                }
                Some(Item::Gap(gap)) => {
                    position.after_seq = gap.last_seq;
                    terminal::warn(format_args!(
                        "the server no longer has messages {} to {}",
                        gap.first_seq, gap.last_seq
                    ));
                }
                Some(Item::Notice(notice)) => {
                    position.notices_after_seq = Some(notice.seq);
                    if notice.level == "warning" {
                        terminal::warn(notice.text);
                    }
                }
                Some(Item::End(end)) => return Ok(Ok(end)),
                _ => {}
            }
        }
    }

    fn line(&self, caption: proto::Caption) -> Vec<u8> {
        let proto::Caption {
            seq,
            start,
            end,
            text,
            words,
            gaze_coverage,
            model,
            stream,
            class,
            by,
            looks,
            ..
        } = caption;
        let [start, end] = [start, end].map(|seconds| Time::from_seconds(seconds).unwrap_or_default());
        if !self.json {
            return caption_line(start, end, &text).into();
        }
        let words = words
            .into_iter()
            .map(|word| ScoredWord { text: word.text, probability: word.probability })
            .collect();
        let by = scanpath_engine::data::Author::named(&by).unwrap_or(scanpath_engine::data::Author::Model);
        let looks =
            looks.into_iter().map(|look| Look::in_seconds(look.start, look.end, look.label)).collect();
        let caption =
            Caption { words, class, gaze_coverage, by, looks, ..Caption::new(start..end, text, model) };
        let mut line = Vec::new();
        Message::from(caption).numbered(&stream, seq).write_line(&mut line);
        line
    }
}

fn with_token<T>(message: T, token: Option<&Token>) -> tonic::Request<T> {
    let mut request = tonic::Request::new(message);
    if let Some(token) = token {
        request.metadata_mut().insert("authorization", token.bearer().parse().expect("a token is ASCII"));
    }
    request
}

/// The steps of the stream that `position` names, or else of the run's captions.
async fn open(
    endpoint: &Endpoint,
    token: Option<&Token>,
    position: SubscribeCaptionsRequest,
) -> Result<BoxStream<'static, Result<SubscribeResponse, Status>>, Status> {
    let mut client = ScanpathClient::new(endpoint.connect_lazy());
    if !position.stream.is_empty() {
        let SubscribeCaptionsRequest { run, after_seq, stream, notices_after_seq } = position;
        let request =
            SubscribeRequest { run, after_seq, stream, notices_after_seq, omit_maps: true, jpeg: false };
        return Ok(client.subscribe(with_token(request, token)).await?.into_inner().boxed());
    }
    let step = |proto::CaptionEvent { run, event }| {
        let (seq, item) = match event {
            Some(Event::Caption(caption)) => (caption.seq, Some(Item::Caption(caption))),
            Some(Event::Gap(gap)) => (0, Some(Item::Gap(gap))),
            Some(Event::Notice(notice)) => (0, Some(Item::Notice(notice))),
            Some(Event::End(end)) => (0, Some(Item::End(end))),
            Some(Event::Progress(_)) | None => (0, None),
        };
        SubscribeResponse { run, seq, item }
    };
    Ok(client.subscribe_captions(with_token(position, token)).await?.into_inner().map_ok(step).boxed())
}

/// The fields that the contract gives `item`, and a record's own.
fn json_line(stream: &str, seq: u64, item: Item) -> String {
    let mut line = Map::from_iter([("stream".to_owned(), json!(stream)), ("seq".to_owned(), json!(seq))]);
    if let Value::Object(named) = json!(item)
        && let Some(Value::Object(fields)) = named.into_values().next()
    {
        line.extend(fields);
    }
    if let Item::Record(record) = item {
        line.remove("json");
        line.extend(serde_json::from_str::<Map<_, _>>(&record.json).unwrap_or_default());
    }
    format!("{}\n", Value::Object(line))
}

fn conclude(end: &End) -> Result<()> {
    match end.outcome() {
        Outcome::Failed => return Err(Error::failed(format!("the run failed: {}", end.error))),
        Outcome::Interrupted => return Err(Error::failed(format!("the run was cut short: {}", end.error))),
        Outcome::Stopped => terminal::note("the run was stopped before its end"),
        Outcome::Completed | Outcome::Unspecified => {}
    }
    Ok(())
}
