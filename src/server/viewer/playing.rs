//! The calls that show one run.

use std::collections::BTreeMap;

use axum::Json;
use axum::body::Body;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use scanpath_engine::data::{Kind, Time, Word};
use scanpath_engine::error::Error;
use scanpath_engine::notices::quietly;
use scanpath_io::recording::trials::Trial;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio_util::io::ReaderStream;
use tonic::Status;

use super::viewed::Viewed;
use super::{Answer, Served, download};
use crate::run::said::{is_written, read_words, usual_words};

/// The most that one answer has of each stream, of corrections and of outlines.
const PAGE: u32 = 2000;

/// What does not change while a run goes on, and the files that it has written.
pub async fn about(State(hub): Served, Path(id): Path<String>) -> Answer<Json<Value>> {
    let about = Viewed::with(hub, id, |viewed| {
        let can_correct = viewed.can_correct();
        let Some(provenance) = &viewed.provenance else {
            return Ok(json!({ "isLost": true, "canCorrect": can_correct }));
        };
        let (files, withheld) = viewed.files();
        viewed.clone().get_ready_to_seek();
        let size = |(name, path): (String, std::path::PathBuf)| Some((name, path.metadata().ok()?.len()));
        Ok(json!({
            "tracks": provenance.tracks,
            "areas": provenance.areas,
            "files": BTreeMap::from_iter(files.into_iter().filter_map(size)),
            "withheld": withheld,
            "madeFrom": BTreeMap::from_iter(
                provenance.anchors.iter().flatten().map(|(name, anchor)| (name, &anchor.stream))
            ),
            "choices": provenance.choices,
            "teachers": provenance.teachers,
            "end": Some(provenance.span().end).filter(|&end| end < Time::MAX),
            "hasLabelNode": provenance.has_label_node,
            "usesCorrections": provenance.uses_corrections,
            "isInferred": provenance.is_inferred,
            "canCorrect": can_correct,
        }))
    });
    Ok(Json(about.await?))
}

/// How far a page has read in each stream, in the corrections and in the outlines.
#[derive(Deserialize, Default)]
#[serde(default)]
pub struct Seen {
    streams: BTreeMap<String, u32>,
    change: usize,
    /// The footage that it has the outlines of.
    footage: Option<String>,
    outline: i64,
}

/// The run as it is now, and what has been stored since the page last asked.
pub async fn news(State(hub): Served, Path(id): Path<String>, Json(seen): Json<Seen>) -> Answer<Json<Value>> {
    let news = Viewed::with(hub, id, move |viewed| {
        let store = &viewed.hub.store;
        let mut items = BTreeMap::new();
        for feed in viewed.run.feeds.iter().filter(|feed| feed.is_stored) {
            let seq = seen.streams.get(&feed.name).copied().unwrap_or(0).into();
            if feed.last_seq() > seq {
                let messages = store.messages(&viewed.run.id, &feed.name, seq, PAGE)?;
                items.insert(&feed.name, Vec::from_iter(messages.into_iter().map(|message| message.item)));
            }
        }
        let changes = viewed.changes_after(seen.change, PAGE as usize)?;
        let mut outlines = Vec::new();
        let name = viewed.footage_name().ok();
        // What keeps a track from being made is told when one of its seconds is asked for.
        if let (Some(Ok(footage)), Some(provenance)) =
            (name.as_deref().map(|name| viewed.footage(name)), &viewed.provenance)
        {
            for track in 0..provenance.tracks.len() {
                let _ = viewed.prepare(&footage, track, None);
            }
            let is_another = seen.footage.is_some() && seen.footage != name;
            outlines = footage.outlines(if is_another { 0 } else { seen.outline }, PAGE)?;
        }
        let has_more = items
            .values()
            .map(Vec::len)
            .chain([changes.len(), outlines.len()])
            .any(|count| count == PAGE as usize);
        Ok(json!({
            "run": viewed.record,
            "items": items,
            "changes": changes,
            "footage": name,
            "outlines": outlines,
            "hasMore": has_more,
        }))
    });
    Ok(Json(news.await?))
}

#[derive(Deserialize)]
pub struct Urgency {
    /// Whether the page is waiting for it, and not just reading ahead.
    now: bool,
    /// The time whose frame the page would take alone, if the second has not been made.
    at: Option<f64>,
}

/// One second of a track. While that is being made it is one frame, or else "accepted".
pub async fn segment(
    State(hub): Served,
    Path((id, track, second)): Path<(String, usize, i64)>,
    Query(Urgency { now, at }): Query<Urgency>,
) -> Answer<Response> {
    let segment = Viewed::with(hub, id, move |viewed| {
        if track >= viewed.provenance()?.tracks.len() {
            return Err(Status::not_found("the run has no such track"));
        }
        let footage = viewed.footage(&viewed.footage_name()?)?;
        if let Some(bytes) = footage.segment(track, second)? {
            return Ok(bytes.into_response());
        }
        let is_coming = viewed.record.live
            && !viewed.run.ended.is_cancelled()
            && second as f64 > viewed.record.position - 5.0;
        // The pass that makes the second fails in the same way, and says why.
        let still = at.and_then(Time::from_seconds).and_then(|at| viewed.still(&footage, track, at).ok()?);
        // Whoever stays at a frame asks again. A pass begun sooner would slow the next seek.
        if !is_coming && still.is_none() {
            footage.miss(track, second);
            viewed.prepare(&footage, track, now.then_some(second))?;
        }
        Ok(still.map_or(StatusCode::ACCEPTED.into_response(), IntoResponse::into_response))
    });
    Ok(segment.await?)
}

/// The trials of the run's recording.
pub async fn trials(State(hub): Served, Path(id): Path<String>) -> Answer<Json<Value>> {
    let trials = Viewed::with(hub, id, |viewed| {
        let Some(sources) = viewed.sources() else { return Ok(json!({ "all": [] })) };
        let trials = quietly(|| sources.trials()).ok().flatten();
        let describe = |trial: &Trial| json!({ "start": trial.onset, "end": trial.end, "picture": trial.picture, "variables": trial.variables });
        let all = Vec::from_iter(trials.iter().flat_map(|trials| &trials.all).map(describe));
        Ok(json!({ "all": all }))
    });
    Ok(Json(trials.await?))
}

/// The words of the recording's transcript, for a run whose graph has none of its own and redacts nothing.
pub async fn speech(State(hub): Served, Path(id): Path<String>) -> Answer<Json<Value>> {
    let source = Viewed::with(hub, id, |viewed| {
        if viewed.provenance.is_none()
            || viewed.record.live
            || viewed.run.feeds.iter().any(|feed| feed.holds(Kind::Words))
        {
            return Ok(None);
        }
        let request = viewed.request()?;
        match request.recording {
            Some(path) if is_written(&path)? && !viewed.plan()?.check()?.redacts() => {
                Ok(Some((usual_words(&path, None)?, path, request.device)))
            }
            _ => Ok(None),
        }
    });
    let words = match source.await? {
        Some((words, path, device)) => read_words(&words, &path, device, &mut Default::default()).await?,
        None => Vec::new(),
    };
    let describe = |word: Word| {
        let Word { start, end, text, speaker, ends_utterance, .. } = word;
        json!({ "start": start, "end": end, "text": text, "speaker": speaker, "isLast": ends_utterance })
    };
    Ok(Json(words.into_iter().map(describe).collect()))
}

/// One of the files that the run wrote. `name` is looked up, and is never a part of a path.
pub async fn file(State(hub): Served, Path((id, name)): Path<(String, String)>) -> Answer<Response> {
    let file = Viewed::with(hub, id, move |viewed| {
        let (mut files, withheld) = viewed.files();
        if withheld.contains(&name) {
            return Err(Status::permission_denied("it shows what the recording now hides; run it again"));
        }
        let path = files.remove(&name).ok_or_else(|| Status::not_found("the run has no such file"))?;
        Ok(std::fs::File::open(path).map_err(|cause| Error::in_file(name.as_ref(), cause))?)
    });
    Ok(download(Body::from_stream(ReaderStream::with_capacity(
        tokio::fs::File::from_std(file.await?),
        1 << 18,
    ))))
}
