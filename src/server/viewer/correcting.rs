//! The calls that store corrections, and give them out as files.

use axum::Json;
use axum::extract::{Path, Query, State};
use axum::response::Response;
use serde::Deserialize;
use serde_json::{Value, json};
use tonic::Status;

use super::viewed::Viewed;
use super::{Answer, Served, download};
use crate::server::corrections::{Correction, areas_file, examples_table, label_table, manifest};

const LONGEST_KEY: usize = 200;

#[derive(Deserialize)]
pub struct Proposed {
    key: String,
    value: Option<Correction>,
    /// The id of the key's latest change as the page knows it, or 0.
    replaces: i64,
}

/// It is not stored if somebody else has changed the same thing meanwhile. The answer then has their change.
pub async fn correct(
    State(hub): Served,
    Path(id): Path<String>,
    Json(proposed): Json<Proposed>,
) -> Answer<Json<Value>> {
    let answer = Viewed::with(hub, id, move |viewed| {
        let Proposed { key, value, replaces } = proposed;
        if !viewed.hub.store.is_lasting() {
            return Err(Status::failed_precondition(
                "this server keeps nothing; correct under `scanpath serve`",
            ));
        } else if key.len() > LONGEST_KEY {
            return Err(Status::invalid_argument("the key is too long"));
        }
        value.iter().try_for_each(Correction::check).map_err(Status::invalid_argument)?;
        let (latest, is_stored) =
            viewed.hub.store.correct(viewed.corrected_name(), &key, value.as_ref(), replaces)?;
        Ok(json!({ "latest": latest, "isStored": is_stored }))
    });
    Ok(Json(answer.await?))
}

#[derive(Deserialize)]
pub struct Scope {
    /// Whether a table has the corrections of all recordings.
    #[serde(default)]
    all: bool,
}

pub async fn file(
    State(hub): Served,
    Path((id, name)): Path<(String, String)>,
    Query(scope): Query<Scope>,
) -> Answer<Response> {
    let file = Viewed::with(hub, id, move |viewed| {
        let (store, own) = (&viewed.hub.store, viewed.corrected_name());
        let names = if scope.all { store.corrected_recordings()? } else { vec![own.to_owned()] };
        let all: Vec<_> = names
            .into_iter()
            .map(|name| store.corrections(&name).map(|own| (name, own)))
            .collect::<Result<_, _>>()?;
        let bytes = match name.as_str() {
            "examples.csv" => examples_table(&all, &[]),
            "labels.csv" => label_table(&all),
            "areas.yaml" => {
                let before =
                    viewed.provenance.as_ref().and_then(|provenance| provenance.areas_file.as_deref());
                areas_file(&store.corrections(own)?, before.map(AsRef::as_ref))?.map(String::into_bytes)
            }
            "recording.yaml" => {
                let folder = viewed.request()?.recording.unwrap_or_default();
                manifest(&store.corrections(own)?, &folder)?.map(String::into_bytes)
            }
            _ => None,
        };
        bytes.ok_or_else(|| Status::not_found("no correction goes into a file of that name"))
    });
    Ok(download(file.await?))
}
