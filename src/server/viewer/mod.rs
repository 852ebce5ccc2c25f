//! The viewer's page, and the calls that it makes. These are no public interface: programs use gRPC.

mod pictures;

use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Path, State};
use axum::http::{StatusCode, header};
use axum::response::sse::{Event, Sse};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use futures_util::stream::{self, Stream, StreamExt, TryStreamExt};
use serde_json::{Value, json};
use tonic::{Code, Status};

use super::blocking;
use super::hub::Hub;
use super::proto::{self, ControlRunRequest, StartRunRequest};
use super::run::ServedRun;
use super::subscription::Subscription;
use crate::data::Kind;
use crate::recording::files::Recording;
use crate::run::Plan;
use crate::run::said::{Said, usual_words};

const SCRIPT: &str = "text/javascript; charset=utf-8";
const FILES: [(&str, &str, &str); 9] = [
    ("/", "text/html; charset=utf-8", include_str!("page/index.html")),
    ("/icon.svg", "image/svg+xml", include_str!("page/icon.svg")),
    ("/viewer.css", "text/css; charset=utf-8", include_str!("page/viewer.css")),
    ("/viewer.js", SCRIPT, include_str!("page/viewer.js")),
    ("/common.js", SCRIPT, include_str!("page/common.js")),
    ("/graph.js", SCRIPT, include_str!("page/graph.js")),
    ("/library.js", SCRIPT, include_str!("page/library.js")),
    ("/player.js", SCRIPT, include_str!("page/player.js")),
    ("/timeline.js", SCRIPT, include_str!("page/timeline.js")),
];
const REFRESH: Duration = Duration::from_millis(500);

struct Refusal(Status);

impl<T: Into<Status>> From<T> for Refusal {
    fn from(fault: T) -> Self {
        Self(fault.into())
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let code = match self.0.code() {
            Code::NotFound => StatusCode::NOT_FOUND,
            Code::PermissionDenied => StatusCode::FORBIDDEN,
            Code::ResourceExhausted => StatusCode::TOO_MANY_REQUESTS,
            Code::InvalidArgument | Code::FailedPrecondition => StatusCode::BAD_REQUEST,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        (code, self.0.message().to_owned()).into_response()
    }
}

pub fn routes() -> Router<Arc<Hub>> {
    let file = |routes: Router<_>, (path, kind, text)| {
        routes.route(path, get(move || async move { ([(header::CONTENT_TYPE, kind)], text) }))
    };
    FILES
        .into_iter()
        .fold(Router::new(), file)
        .route("/api/library", get(library))
        .route("/api/runs", get(runs).post(start))
        .route("/api/control", post(control))
        .route("/api/runs/{id}/events", get(events))
        .route("/api/runs/{id}/speech", get(speech))
        .route("/api/runs/{id}/pictures", get(pictures::pictures))
}

async fn library(
    State(hub): State<Arc<Hub>>,
) -> Result<Json<Option<proto::ListRecordingsResponse>>, Refusal> {
    Ok(Json(blocking(move || Ok(hub.library.as_ref().map(|library| library.list()))).await?))
}

async fn runs(State(hub): State<Arc<Hub>>) -> Result<Json<Vec<proto::Run>>, Refusal> {
    let runs = hub.list(Default::default()).await?.runs;
    Ok(Json(
        runs.into_iter()
            .map(|run| proto::Run { streams: Vec::new(), nodes: Vec::new(), edges: Vec::new(), ..run })
            .collect(),
    ))
}

async fn start(
    State(hub): State<Arc<Hub>>,
    Json(request): Json<StartRunRequest>,
) -> Result<Json<proto::Run>, Refusal> {
    Ok(Json(hub.start(request).await?))
}

async fn control(
    State(hub): State<Arc<Hub>>,
    Json(request): Json<ControlRunRequest>,
) -> Result<Json<proto::Run>, Refusal> {
    let (action, run) = (request.action(), hub.find(request.run).await?);
    run.control(action)?;
    Ok(Json(run.describe()))
}

/// The run's state twice a second, and all of its stored streams. The last event is `done`.
async fn events(
    State(hub): State<Arc<Hub>>,
    Path(id): Path<String>,
) -> Result<Sse<impl Stream<Item = Result<Event, Status>>>, Refusal> {
    let run = hub.find(id).await?;
    let event = |name: &str, data: Value| Event::default().event(name).data(data.to_string());
    let mut streams = Vec::new();
    for feed in run.feeds.iter().filter(|feed| feed.is_stored) {
        let (name, messages) =
            (feed.name.clone(), Subscription::open(&hub, &run.id, feed.clone(), 0)?.messages(false));
        let numbered = messages.try_filter(|message| std::future::ready(message.seq > 0));
        streams.push(
            numbered
                .map_ok(move |message| {
                    event("item", json!({ "stream": name, "seq": message.seq, "item": message.item }))
                })
                .boxed(),
        );
    }
    streams.push(Box::pin(async_stream::stream! {
        loop {
            let has_ended = run.ended.is_cancelled();
            yield Ok(event("run", json!(run.describe())));
            if has_ended {
                break;
            }
            let _ = tokio::time::timeout(REFRESH, run.ended.cancelled()).await;
        }
    }));
    Ok(Sse::new(stream::select_all(streams).chain(stream::iter([Ok(event("done", Value::Null))]))))
}

/// How to read the run's input again. For a run from before a restart, its names are looked up afresh.
fn plan_of(hub: &Hub, run: &ServedRun) -> Result<Plan, Status> {
    let proto::Run { graph, recording, params, .. } = run.describe();
    match (&hub.library, &run.plan) {
        (None, Some(plan)) => Ok(plan.clone()),
        _ => hub.library()?.plan(&graph, &recording, &params),
    }
}

/// What the recording's transcript has, for a run whose graph has no words of its own.
async fn speech(State(hub): State<Arc<Hub>>, Path(id): Path<String>) -> Result<Json<Value>, Refusal> {
    let run = hub.find(id).await?;
    let source = blocking(move || {
        let plan = plan_of(&hub, &run)?;
        if plan.check()?.redacts() {
            return Ok(None);
        }
        let request = plan.request;
        let folder = request
            .recording
            .filter(|folder| folder.is_dir() && !run.feeds.iter().any(|feed| feed.holds(Kind::Words)));
        match folder {
            Some(folder) if Recording::open(&folder)?.find("transcript")?.is_some() => {
                Ok(Some((usual_words(&folder, None)?, folder, request.device)))
            }
            _ => Ok(None),
        }
    });
    let said = match source.await? {
        Some((words, folder, device)) => Said::read(&words, &folder, device, &mut Default::default()).await?,
        None => Said::default(),
    };
    let utterances = said.utterances();
    Ok(Json(
        utterances
            .map(|(span, text)| json!({ "start": span.start, "end": span.end, "text": text }))
            .collect(),
    ))
}
