//! The calls that list recordings and runs, and that start, control and delete runs.

use std::time::Duration;

use axum::extract::{Path, Query, State};
use axum::{Extension, Json};
use serde::Deserialize;
use serde_json::{Value, json};
use tonic::Status;

use super::catalogue::{self, Entry};
use super::{Answer, Served};
use crate::server::access::tokens::Right;
use crate::server::hub::opening::Opening;
use crate::server::proto::{ControlRunRequest, ListRunsRequest, StartRunRequest};
use crate::server::provenance::Teachers;
use crate::server::{blocking, lock};

/// How long a page has to hear what became of a run that it asked for.
const OUTCOME_KEPT: Duration = Duration::from_secs(3600);
const MOST_OPENINGS: usize = 10_000;
const LONGEST_TICKET: usize = 64;

/// What the server can run. A server of one run has no graphs.
pub async fn server(
    State(hub): Served,
    Extension(right): Extension<Right>,
    has_token: bool,
) -> Answer<Json<Value>> {
    let listed =
        blocking(move || Ok(hub.library.as_ref().map(|library| library.list_graphs()).unwrap_or_default()))
            .await?;
    Ok(Json(
        json!({ "graphs": listed.graphs, "params": listed.params, "hasToken": has_token, "canWrite": right == Right::All }),
    ))
}

pub async fn recordings(State(hub): Served) -> Answer<Json<Vec<Entry>>> {
    Ok(Json(blocking(move || Ok(catalogue::list(hub.library()?))).await?))
}

pub async fn runs(State(hub): Served, Query(page): Query<ListRunsRequest>) -> Answer<Json<Value>> {
    let mut page = hub.list(page).await?;
    for run in &mut page.runs {
        run.streams.clear();
        run.nodes.clear();
        run.edges.clear();
    }
    let count = blocking(move || Ok(hub.store.count()?)).await?;
    Ok(Json(json!({ "runs": page.runs, "next_page_token": page.next_page_token, "count": count })))
}

#[derive(Deserialize)]
pub struct Start {
    /// The page's own name for this request. A second request with the same ticket starts nothing.
    #[serde(default)]
    ticket: String,
    #[serde(default)]
    corrections: Teachers,
    #[serde(flatten)]
    request: StartRunRequest,
}

/// Starts a run without waiting for it to open. [`opening`] reports how that goes.
pub async fn start(
    State(hub): Served,
    Json(Start { ticket, corrections, request }): Json<Start>,
) -> Answer<Json<Value>> {
    let mut openings = lock(&hub.openings);
    openings
        .retain(|_, opening| opening.outcome.get().is_none() || opening.asked_at.elapsed() < OUTCOME_KEPT);
    if ticket.len() > LONGEST_TICKET {
        return Err(Status::invalid_argument(format!(
            "`ticket` is over the limit of {LONGEST_TICKET} bytes"
        ))
        .into());
    } else if openings.len() >= MOST_OPENINGS {
        return Err(Status::resource_exhausted("too many runs have been asked for in the last hour").into());
    } else if !openings.contains_key(&ticket) {
        let hub = hub.clone();
        let opening = openings.entry(ticket).or_insert(Opening::new(corrections, None)).clone();
        tokio::spawn(async move {
            let outcome = hub.start(request, opening.clone()).await;
            opening.outcome.get_or_init(|| outcome.map(|run| run.id));
        });
    }
    Ok(Json(Value::Null))
}

pub async fn opening(State(hub): Served, Path(ticket): Path<String>) -> Answer<Json<Value>> {
    let opening = lock(&hub.openings).get(&ticket).cloned();
    let opening =
        opening.ok_or_else(|| Status::not_found("the server has been restarted; start the run again"))?;
    let run = opening.outcome.get().cloned().transpose()?;
    let (fetching, bytes) = opening.notices.fetching();
    Ok(Json(json!({ "run": run, "fetching": fetching, "bytes": bytes })))
}

pub async fn cancel(State(hub): Served, Path(ticket): Path<String>) -> Json<Value> {
    if let Some(opening) = lock(&hub.openings).get(&ticket) {
        opening.cancel();
    }
    Json(Value::Null)
}

pub async fn control(State(hub): Served, Json(request): Json<ControlRunRequest>) -> Answer<Json<Value>> {
    let action = request.action();
    hub.find(request.run).await?.control(action)?;
    Ok(Json(Value::Null))
}

pub async fn delete(State(hub): Served, Path(id): Path<String>) -> Answer<Json<Value>> {
    let run = hub.find(id).await?;
    hub.library()?;
    if !run.ended.is_cancelled() {
        return Err(Status::failed_precondition("the run is still going; stop it first").into());
    }
    tracing::info!(run = run.id, "a run is deleted, as a client has asked");
    blocking(move || Ok(hub.forget(&run.id)?)).await?;
    Ok(Json(Value::Null))
}
