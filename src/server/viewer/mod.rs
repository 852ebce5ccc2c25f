//! The viewer's page, and the calls that it makes. These are no public interface: programs use gRPC.
//!
//! No call waits for a run. A browser has six connections to a server, for all of its tabs.

mod catalogue;
mod correcting;
mod earlier;
mod library;
mod playing;
mod studies;
mod viewed;

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use include_dir::{Dir, include_dir};
use tonic::{Code, Status};

use super::hub::Hub;

static PAGE: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/server/viewer/page");
const TYPES: [(&str, &str); 4] = [
    ("html", "text/html; charset=utf-8"),
    ("css", "text/css; charset=utf-8"),
    ("js", "text/javascript; charset=utf-8"),
    ("svg", "image/svg+xml"),
];

type Served = State<Arc<Hub>>;
type Answer<T> = Result<T, Refusal>;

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
            Code::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        (code, self.0.message().to_owned()).into_response()
    }
}

/// Has the browser save `body` under the name in the address, whatever it holds.
fn download(body: impl IntoResponse) -> Response {
    ([(header::CONTENT_TYPE, "application/octet-stream"), (header::CONTENT_DISPOSITION, "attachment")], body)
        .into_response()
}

fn with_files(mut routes: Router<Arc<Hub>>, folder: &'static Dir) -> Router<Arc<Hub>> {
    for file in folder.files() {
        let Some(&(_, kind)) =
            TYPES.iter().find(|(end, _)| file.path().extension().is_some_and(|own| own == *end))
        else {
            continue;
        };
        let path = format!("/{}", file.path().display()).replace("/index.html", "/");
        routes = routes
            .route(&path, get(move || async move { ([(header::CONTENT_TYPE, kind)], file.contents()) }));
    }
    folder.dirs().fold(routes, with_files)
}

pub fn routes(has_token: bool) -> Router<Arc<Hub>> {
    with_files(Router::new(), &PAGE)
        .route("/api/server", get(move |hub, right| library::server(hub, right, has_token)))
        .route("/api/library", get(library::recordings))
        .route("/api/runs", get(library::runs).post(library::start))
        .route("/api/openings/{ticket}", get(library::opening).delete(library::cancel))
        .route("/api/control", post(library::control))
        .route("/api/runs/{id}", get(playing::about).delete(library::delete))
        .route("/api/runs/{id}/news", post(playing::news))
        .route("/api/runs/{id}/tracks/{track}/{second}", get(playing::segment))
        .route("/api/runs/{id}/trials", get(playing::trials))
        .route("/api/runs/{id}/speech", get(playing::speech))
        .route("/api/runs/{id}/files/{name}", get(playing::file))
        .route("/api/runs/{id}/corrections", post(correcting::correct))
        .route("/api/runs/{id}/corrections/{name}", get(correcting::file))
        .route("/api/folders", get(studies::folders))
        .route("/api/studies", get(studies::list).post(studies::create))
        .route("/api/studies/{id}", get(studies::about).delete(studies::delete))
        .route("/api/studies/{id}/run", post(studies::run).delete(studies::stop))
        .route("/api/studies/{id}/fixations", get(studies::fixations))
        .route("/api/studies/{id}/thumbnail", get(studies::thumbnail))
        .route("/api/studies/{id}/moment", post(studies::moment))
        .route("/api/studies/{id}/changes", post(studies::change))
        .route("/api/studies/{id}/report", post(studies::report))
        .route("/api/studies/{id}/files/{*name}", get(studies::file))
}
