//! The calls that run a study, teach and audit its labels, and give out its report.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::header;
use axum::response::{Html, IntoResponse, Response};
use serde::Deserialize;
use serde_json::{Value, json};
use tonic::Status;

use super::{Answer, Served, download};
use crate::server::blocking;
use crate::server::hub::Hub;
use crate::server::studies::{Change, ReportOptions, Selection, Study};

/// The report has its styles and pictures inside it, and no scripts.
const REPORT_POLICY: &str =
    "default-src 'none'; img-src data:; style-src 'unsafe-inline'; frame-ancestors 'none'; base-uri 'none'";

/// Does `work`, which may block, with the study of that `id`.
async fn with<T: Send + 'static>(
    hub: Arc<Hub>,
    id: String,
    work: impl FnOnce(&Arc<Hub>, Arc<Study>) -> Result<T, Status> + Send + 'static,
) -> Answer<T> {
    Ok(blocking(move || work(&hub, hub.study(&id)?)).await?)
}

/// Each folder that holds recordings, with their number. The empty name is that of the whole library.
pub async fn folders(State(hub): Served) -> Answer<Json<BTreeMap<String, usize>>> {
    let listed = blocking(move || Ok(hub.library()?.list())).await?;
    let mut folders = BTreeMap::new();
    for recording in &listed.recordings {
        for folder in std::path::Path::new(&recording.name).ancestors().skip(1) {
            *folders.entry(folder.to_string_lossy().into_owned()).or_default() += 1;
        }
    }
    Ok(Json(folders))
}

pub async fn list(State(hub): Served) -> Answer<Json<Vec<Value>>> {
    Ok(Json(blocking(move || Ok(hub.all_studies().iter().map(|study| study.summary()).collect())).await?))
}

#[derive(Deserialize)]
pub struct Wish {
    /// The page's own name for this request. A second request with the same ticket starts nothing.
    ticket: String,
    folder: String,
    graph: String,
    params: BTreeMap<String, String>,
}

pub async fn create(State(hub): Served, Json(wish): Json<Wish>) -> Answer<Json<String>> {
    let Wish { ticket, folder, graph, params } = wish;
    Ok(Json(blocking(move || hub.create_study(&ticket, folder, graph, params)).await?))
}

pub async fn about(State(hub): Served, Path(id): Path<String>) -> Answer<Json<Value>> {
    with(hub, id, |_, study| study.describe()).await.map(Json)
}

pub async fn delete(State(hub): Served, Path(id): Path<String>) -> Answer<Json<()>> {
    with(hub, id, |hub, study| hub.delete_study(&study)).await.map(Json)
}

pub async fn run(State(hub): Served, Path(id): Path<String>) -> Answer<Json<()>> {
    with(hub, id, |hub, study| study.start(hub)).await.map(Json)
}

pub async fn stop(State(hub): Served, Path(id): Path<String>) -> Answer<Json<()>> {
    let study = with(hub, id, |_, study| Ok(study)).await?;
    study.stop();
    Ok(Json(()))
}

pub async fn fixations(
    State(hub): Served,
    Path(id): Path<String>,
    Query(selection): Query<Selection>,
) -> Answer<Json<Value>> {
    with(hub, id, move |_, study| study.fixations(&selection)).await.map(Json)
}

pub async fn change(
    State(hub): Served,
    Path(id): Path<String>,
    Json(change): Json<Change>,
) -> Answer<Json<Value>> {
    with(hub, id, |_, study| study.change(change).and_then(|()| study.describe())).await.map(Json)
}

#[derive(Deserialize)]
pub struct Moment {
    recording: String,
    #[serde(default)]
    time: f64,
}

pub async fn thumbnail(
    State(hub): Served,
    Path(id): Path<String>,
    Query(at): Query<Moment>,
) -> Answer<Response> {
    let _turn = hub.studies.thumbnails.clone().acquire_owned().await;
    let jpeg = with(hub, id, move |hub, study| study.thumbnail(hub, &at.recording, at.time)).await?;
    Ok(([(header::CONTENT_TYPE, "image/jpeg")], jpeg).into_response())
}

/// The id of a run that shows one recording with the study's labels.
pub async fn moment(
    State(hub): Served,
    Path(id): Path<String>,
    Json(at): Json<Moment>,
) -> Answer<Json<String>> {
    with(hub, id, move |hub, study| study.run_to_show(hub, &at.recording)).await.map(Json)
}

pub async fn report(
    State(hub): Served,
    Path(id): Path<String>,
    Json(options): Json<ReportOptions>,
) -> Answer<Json<Value>> {
    with(hub, id, move |hub, study| Ok(json!(study.make_report(hub, options)?))).await.map(Json)
}

/// One of the study's tables, or a file of its report. `name` is looked up, and is never a part of a path.
pub async fn file(State(hub): Served, Path((id, name)): Path<(String, String)>) -> Answer<Response> {
    let is_the_page = name == "report/index.html";
    let file = with(hub, id, move |_, study| study.open_file(&name)).await?;
    let body =
        axum::body::Body::from_stream(tokio_util::io::ReaderStream::new(tokio::fs::File::from_std(file)));
    Ok(match is_the_page {
        true => ([(header::CONTENT_SECURITY_POLICY, REPORT_POLICY)], Html(body)).into_response(),
        false => download(body),
    })
}
