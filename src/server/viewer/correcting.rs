//! The calls that store corrections, and give them out. A page has each label's time on its own run's clock.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::SystemTime;

use axum::Json;
use axum::extract::{Path, Query, State};
use axum::response::Response;
use scanpath_engine::data::Kind;
use scanpath_io::formats::study::corrections::{Change, Correction};
use scanpath_io::recording::corrections::{Corrections, add_to, changes_in, files_of};
use serde::Deserialize;
use serde_json::{Value, json};
use tonic::Status;

use super::viewed::Viewed;
use super::{Answer, Served, download};
use crate::run::{Anchor, holds_for};
use crate::server::convert::unix_seconds;
use crate::server::corrections::{areas_file, examples_table, label_table, manifest, moments_of};
use crate::server::run::LOST;

const LONGEST_KEY: usize = 200;

impl Viewed {
    /// The files of its corrections. There are none if its recording has gone.
    fn correction_files(&self) -> Vec<PathBuf> {
        match self.request().map(|request| request.recording) {
            Ok(Some(recording)) if recording.exists() => files_of(&recording),
            Ok(_) => self.hub.store.corrections_of(&self.record.id).into_iter().collect(),
            Err(_) => Vec::new(),
        }
    }

    pub fn can_correct(&self) -> bool {
        self.hub.store.is_lasting() && !self.correction_files().is_empty()
    }

    fn changes(&self) -> Result<Vec<Change>, Status> {
        let files = self.correction_files();
        Ok(if files.is_empty() {
            self.hub.store.old_changes(&self.record.recording)?
        } else {
            changes_in(&files)?
        })
    }

    /// Each of its streams of this `kind`, with what its corrections are stored against.
    fn anchors(&self, kind: Kind) -> impl Iterator<Item = (&str, Anchor)> {
        let anchors = self.provenance.as_ref().and_then(|provenance| provenance.anchors.as_ref());
        let usual = if kind == Kind::Captions { "video" } else { "gaze" };
        // What clients pushed is not the recording's, so corrections of it must hold for this run alone.
        let is_pushed = self.record.live && !self.record.recording.is_empty();
        let stream = if is_pushed { format!("{usual} of {}", self.record.id) } else { usual.to_owned() };
        let unanchored = Anchor { stream, clock: Default::default() };
        let feeds = self.run.feeds.iter().filter(move |feed| feed.holds(kind) && !feed.name.ends_with(LOST));
        feeds.map(move |feed| {
            let anchor = anchors.and_then(|anchors| anchors.get(&feed.name)).unwrap_or(&unanchored);
            (feed.name.as_str(), anchor.clone())
        })
    }

    /// The change of this `id`, with the time that it has in each of the run's streams that it holds for.
    fn for_the_page(&self, id: usize, change: &Change) -> Value {
        let mut value = change.value.clone();
        let mut times = BTreeMap::new();
        match &mut value {
            Some(Correction::Label { stream, time, .. }) => {
                let meant =
                    self.anchors(Kind::Events).filter(|(_, anchor)| holds_for(stream, &anchor.stream));
                times
                    .extend(meant.map(|(name, anchor)| (name, anchor.clock.recording_time(*time).seconds())));
                *time = times.values().next().copied().unwrap_or(*time);
            }
            Some(Correction::Caption { stream, start, .. }) => {
                let meant =
                    self.anchors(Kind::Captions).filter(|(_, anchor)| holds_for(stream, &anchor.stream));
                times.extend(meant.map(|(name, _)| (name, *start)));
            }
            _ => {}
        }
        json!({ "id": id, "key": change.key, "value": value, "times": times })
    }

    /// Up to `count` changes after the one of that `id`. Ids count from 1.
    pub fn changes_after(&self, id: usize, count: usize) -> Result<Vec<Value>, Status> {
        let all = self.changes()?;
        Ok((1..).zip(&all).skip(id).take(count).map(|(id, change)| self.for_the_page(id, change)).collect())
    }

    /// Ties a correction that a page has made `of` one of the run's streams to the recording's own.
    fn anchor(&self, value: &mut Correction, of: Option<&str>) -> Result<(), Status> {
        let anchor = |kind| {
            let meant = self.anchors(kind).filter(|(name, _)| of.is_none_or(|of| of == *name)).last();
            meant
                .map(|(_, anchor)| anchor)
                .ok_or_else(|| Status::invalid_argument("the run has no such stream"))
        };
        match value {
            Correction::Label { stream, time, .. } => {
                let anchor = anchor(Kind::Events)?;
                *time = anchor.clock.own_time(*time);
                *stream = anchor.stream;
            }
            Correction::Caption { stream, .. } if of.is_some() => *stream = anchor(Kind::Captions)?.stream,
            _ => {}
        }
        Ok(())
    }

    /// Runs that began before a region was drawn send no more pictures.
    fn outdate_running_pictures(&self) {
        let real = |recording: Option<PathBuf>| recording?.canonicalize().ok();
        let Some(own) = self.request().ok().and_then(|request| real(request.recording)) else { return };
        for run in self.hub.in_memory() {
            if run.plan.as_ref().and_then(|plan| real(plan.request.recording.clone())).as_ref() == Some(&own)
            {
                run.feeds.iter().for_each(|feed| feed.stills.outdate());
            }
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Proposed {
    key: String,
    value: Option<Correction>,
    /// For a label or a caption: the run's stream that it is in.
    of: Option<String>,
    /// The id of the key's latest change when the user began this one, or 0.
    replaces: usize,
    /// Whether the page has sent it before, and got no answer.
    #[serde(default)]
    is_retry: bool,
}

/// The changes to `key`, each with its id, the latest first.
fn changes_to<'a>(key: &'a str, all: &'a [Change]) -> impl Iterator<Item = (usize, &'a Change)> {
    all.iter()
        .enumerate()
        .rev()
        .filter(move |(_, change)| change.key == key)
        .map(|(at, change)| (at + 1, change))
}

/// Stores a correction, unless somebody else has changed the same thing meanwhile. The answer then has their
/// change.
pub async fn correct(
    State(hub): Served,
    Path(id): Path<String>,
    Json(proposed): Json<Proposed>,
) -> Answer<Json<Value>> {
    let answer = Viewed::with(hub, id, move |viewed| {
        let Proposed { key, mut value, of, replaces, is_retry } = proposed;
        if !viewed.hub.store.is_lasting() {
            return Err(Status::failed_precondition(
                "this server keeps nothing; correct under `scanpath serve`",
            ));
        } else if !viewed.can_correct() {
            return Err(Status::failed_precondition("the run's recording is no longer there"));
        } else if key.len() > LONGEST_KEY {
            return Err(Status::invalid_argument("the key is too long"));
        }
        if let Some(value) = &mut value {
            value.check().map_err(Status::invalid_argument)?;
            viewed.anchor(value, of.as_deref())?;
            value.check().map_err(Status::invalid_argument)?;
        }
        let mut is_stored = false;
        let all = add_to(&viewed.correction_files(), |all| {
            let id_at = |place| changes_to(&key, all).nth(place).map_or(0, |(id, _)| id);
            let has_its_value = changes_to(&key, all).next().is_some_and(|(_, latest)| latest.value == value);
            let is_new = id_at(0) == replaces;
            is_stored = is_new || (is_retry && has_its_value && id_at(1) == replaces);
            let change = Change::new(key.clone(), value.clone(), unix_seconds(SystemTime::now()));
            if is_new { vec![change] } else { Vec::new() }
        })?;
        if is_stored && matches!(value, Some(Correction::Region { .. })) {
            viewed.outdate_running_pictures();
        }
        let latest = changes_to(&key, &all).next().map(|(id, change)| viewed.for_the_page(id, change));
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
        let own = Corrections::after(&viewed.changes()?).all;
        let recordings = match scope.all {
            true => viewed.hub.corrected_recordings()?,
            false => Vec::from_iter(
                viewed.request()?.recording.map(|path| (viewed.record.recording.clone(), path)),
            ),
        };
        let bytes = match name.as_str() {
            "examples.csv" => {
                let moments = recordings.iter().map(|(name, path)| moments_of(path, name.as_ref()));
                let moments = moments.collect::<Result<Vec<_>, _>>()?;
                let mut rows = moments.iter().flatten().peekable();
                rows.peek().is_some().then(|| examples_table(rows))
            }
            "labels.csv" if recordings.is_empty() => label_table(&[(viewed.record.id.clone(), own)]),
            "labels.csv" => {
                let all = recordings
                    .into_iter()
                    .map(|(name, path)| Corrections::of(&path).map(|it| (name, it.all)));
                label_table(&all.collect::<Result<Vec<_>, _>>()?)
            }
            "areas.yaml" => {
                let before =
                    viewed.provenance.as_ref().and_then(|provenance| provenance.areas_file.as_deref());
                areas_file(&own, before.map(AsRef::as_ref))?.map(String::into_bytes)
            }
            "recording.yaml" => {
                manifest(&own, &viewed.request()?.recording.unwrap_or_default())?.map(String::into_bytes)
            }
            _ => None,
        };
        bytes.ok_or_else(|| Status::not_found("no correction goes into a file of that name"))
    });
    Ok(download(file.await?))
}
