//! A run as a page has it open.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use scanpath_cache::short_digest;
use scanpath_engine::data::{Kind, Time};
use scanpath_engine::error::{Error, Result};
use scanpath_engine::graph::GraphText;
use scanpath_engine::notices::quietly;
use scanpath_io::formats::files::{folder_of, has_extension, lower_name};
use scanpath_io::formats::write::unfinished_name;
use scanpath_io::media::{Input, VideoReader};
use scanpath_io::recording::{Hiding, Sources, StreamClock};
use tonic::Status;

use super::earlier;
use crate::ops;
use crate::run::{Anchor, Extraction, Plan, Request};
use crate::server::footage::{Footage, Planner, keep_preparing, still};
use crate::server::hub::Hub;
use crate::server::provenance::{Hidden, Provenance, TrackKind, hidden_now};
use crate::server::run::ServedRun;
use crate::server::{blocking, lock, proto};

/// The kinds of file that hold no pictures.
const TABLES: [&str; 8] = ["csv", "jsonl", "parquet", "vtt", "srt", "textgrid", "eaf", "md"];
const SOUND: &str = "{ version: 1, nodes: { audio: { op: audio, optional: true } } }";

pub struct Viewed {
    pub hub: Arc<Hub>,
    pub run: Arc<ServedRun>,
    pub record: proto::Run,
    /// `None` for a run in a store of version 1 whose graph or recording is gone.
    pub provenance: Option<Provenance>,
}

impl Viewed {
    /// Does `work`, which may block, with the run of that `id`.
    pub async fn with<T: Send + 'static>(
        hub: Arc<Hub>,
        id: String,
        work: impl FnOnce(Arc<Self>) -> Result<T, Status> + Send + 'static,
    ) -> Result<T, Status> {
        let gone = |_| Status::not_found("there is no such run; it may have been deleted");
        let run = hub
            .find(id)
            .await
            .map_err(|status| if status.code() == tonic::Code::NotFound { gone(()) } else { status })?;
        blocking(move || {
            let record = run.describe();
            let name = if record.recording.is_empty() { &record.id } else { &record.recording };
            hub.move_corrections(name)?;
            let provenance = match hub.store.provenance(&run.id)? {
                None if run.plan.is_some() => {
                    return Err(Status::unavailable("the run is opening its inputs and models"));
                }
                None => earlier::inferred(&hub, &record).ok(),
                stored => stored,
            };
            let mut viewed = Self { hub, run, record, provenance };
            complete(&mut viewed)?;
            work(Arc::new(viewed))
        })
        .await
    }

    pub fn provenance(&self) -> Result<&Provenance> {
        self.provenance
            .as_ref()
            .ok_or_else(|| Error::input("the run's graph or recording is no longer there"))
    }

    pub fn request(&self) -> Result<Request> {
        match (&self.hub.library, &self.run.plan) {
            (None, Some(plan)) => Ok(plan.request.clone()),
            _ => self.hub.library().and_then(|library| library.request(&self.record.recording)).map_err(
                |status| match status.code() {
                    tonic::Code::NotFound => Error::input("the run's recording is no longer there"),
                    _ => Error::input(status.message()),
                },
            ),
        }
    }

    /// What its recording hides now, if that is more than the run did. A recording that has gone cannot say.
    fn newly_hidden(&self) -> Result<Option<Hidden>> {
        let provenance = self.provenance()?;
        let now = self.request().map_or(Ok(Hidden::new()), |request| hidden_now(&request))?;
        let was_hidden = |(camera, hiding): (&String, &scanpath_io::recording::Hiding)| {
            hiding.is_within(&provenance.hidden.get(camera).cloned().unwrap_or_default())
        };
        Ok((provenance.shows_text || !now.iter().all(was_hidden)).then_some(now))
    }

    /// The run's files that clients may have, by their names. It gives the names of those that show what the
    /// recording has since come to hide, too.
    pub fn files(&self) -> (BTreeMap<String, PathBuf>, Vec<String>) {
        let folder = match &self.run.plan {
            Some(plan) => plan.request.out.clone(),
            None => self.hub.store.outputs_of(&self.run.id),
        };
        let are_pictures_current = matches!(self.newly_hidden(), Ok(None));
        let is_finished = self.record.outcome() == proto::Outcome::Completed;
        let mut files = BTreeMap::new();
        let mut withheld = Vec::new();
        for written in self.provenance.iter().flat_map(|provenance| provenance.files.values()) {
            let path = folder.join(written);
            let unfinished = unfinished_name(&path);
            let path = if !is_finished && unfinished.exists() { unfinished } else { path };
            let mut name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            // Files in different folders may have one name.
            while files.contains_key(&name) || withheld.contains(&name) {
                name = format!("{}-{name}", lower_name(folder_of(&path)));
            }
            if are_pictures_current || has_extension(&path, &TABLES) {
                files.insert(name, path);
            } else if path.exists() {
                withheld.push(name);
            }
        }
        (files, withheld)
    }

    pub fn plan(&self) -> Result<Plan> {
        self.provenance()?.plan(&self.record.graph, self.request()?)
    }

    /// The name of the run's footage. Once the recording hides more than the run did, the name changes, so
    /// that another copy is made.
    pub fn footage_name(&self) -> Result<String> {
        let name = &self.provenance()?.footage;
        Ok(match self.newly_hidden()? {
            Some(hidden) => {
                format!("{name}-{}", short_digest(serde_json::json!(hidden).to_string(), 6))
            }
            None => name.clone(),
        })
    }

    pub fn footage(&self, name: &str) -> Result<Arc<Footage>, Status> {
        let footage = self.hub.footage(name, self.provenance()?.tracks.len())?;
        if self.record.live && name == self.provenance()?.footage {
            self.run.live_footage.get_or_init(|| footage.clone());
        }
        Ok(footage)
    }

    /// Its recording as the run saw it, unless the run was live or that has gone.
    pub fn sources(&self) -> Option<Sources> {
        let request = self.request().ok().filter(|_| !self.record.live)?;
        let as_of = self.provenance.as_ref()?.as_of();
        quietly(|| Sources::open(request.recording.as_deref(), &request.given, &as_of)).ok()
    }

    /// Reads the times of the video's frames in the background, so that no seek has to.
    pub fn get_ready_to_seek(self: Arc<Self>) {
        let read = move || {
            let video = self.sources()?.recording.find("video").ok()??;
            VideoReader::open(&Input::File(video), false).ok()?.index(|_, _| false)
        };
        tokio::task::spawn_blocking(|| quietly(read));
    }

    /// The frame of `track` at `time`, in the form of a segment.
    pub fn still(&self, footage: &Footage, track: usize, time: Time) -> Result<Option<Vec<u8>>> {
        if self.record.live || self.kind(track) != TrackKind::Camera || !self.span().contains(&time) {
            return Ok(None);
        }
        let _first = lock(&footage.urgent);
        let (extraction, request) = self.extraction(track)?;
        extraction.frame_at(&request, time)?.as_ref().map(still).transpose()
    }

    /// Has the missing seconds of `track` made, the `wanted` one first, or says why they cannot be.
    pub fn prepare(
        self: &Arc<Self>,
        footage: &Arc<Footage>,
        track: usize,
        wanted: Option<i64>,
    ) -> Result<()> {
        if self.record.live {
            return Err(Error::input(
                "a live run's pictures are kept only from while it was watched, for half an hour",
            ));
        }
        keep_preparing(footage, self.clone(), track, wanted)
    }
}

impl Planner for Viewed {
    fn span(&self) -> Range<Time> {
        self.provenance.as_ref().map(Provenance::span).unwrap_or_default()
    }

    fn slows_the_run(&self, track: usize) -> bool {
        let hurries = self.record.speed == 0.0 && self.record.state() == proto::RunState::Running;
        hurries && !self.run.ended.is_cancelled() && self.kind(track) == TrackKind::Camera
    }

    fn kind(&self, track: usize) -> TrackKind {
        self.provenance.as_ref().map_or(TrackKind::Camera, |provenance| provenance.tracks[track].kind)
    }

    fn extraction(&self, track: usize) -> Result<(Extraction, Request)> {
        let plan = self.plan()?;
        let sound = GraphText { name: "the sound".to_owned(), text: SOUND.to_owned(), path: None };
        let (graph, stream) = match &self.provenance()?.tracks[track].stream {
            Some(stream) => (plan.check()?, stream.as_str()),
            None => (ops::check(&sound, &[])?, "audio"),
        };
        Ok((Extraction { stream: graph.stream(stream)?.clone(), graph }, plan.request))
    }
}

/// Completes a provenance that was stored without anchors: it gets those of the recording's usual streams,
/// and a record of what its pictures hide.
fn complete(viewed: &mut Viewed) -> Result<(), Status> {
    let Some(provenance) = viewed.provenance.as_ref().filter(|provenance| provenance.anchors.is_none())
    else {
        return Ok(());
    };
    let recording = viewed.request().ok().and_then(|request| request.recording);
    let then = quietly(|| Sources::open(recording.as_deref(), &[], &provenance.as_of()));
    let clock = then.and_then(|sources| sources.clock("gaze")).unwrap_or_default();
    let anchor = |feed: &std::sync::Arc<crate::server::delivery::feed::Feed>| match feed.holds(Kind::Captions)
    {
        true => (feed.name.clone(), Anchor { stream: "video".to_owned(), clock: StreamClock::default() }),
        false => (feed.name.clone(), Anchor { stream: "gaze".to_owned(), clock }),
    };
    let correctable =
        viewed.run.feeds.iter().filter(|feed| feed.holds(Kind::Captions) || feed.holds(Kind::Events));
    let anchors = correctable.map(anchor).collect();

    // The run hid what recording.yaml hides, if that file is unchanged. It covered no text.
    let unchanged = recording.as_deref().filter(|_| viewed.plan().is_ok());
    let written = unchanged.and_then(|path| quietly(|| Sources::as_written(path)?.hidden()).ok());
    let uncovered = |(camera, hiding)| (camera, Hiding { is_scan: false, ..hiding });
    let hidden = written.into_iter().flatten().map(uncovered).collect();
    let shows_text = provenance.is_built_in(&viewed.record.graph, &["ultrasound", "overlay"]);

    if let Some(provenance) = &mut viewed.provenance {
        provenance.anchors = Some(anchors);
        provenance.hidden = hidden;
        provenance.shows_text = shows_text;
        // Without its recording, it is worked out again when that is back.
        if recording.is_some() || viewed.record.recording.is_empty() {
            viewed.hub.store.save_provenance(&viewed.record.id, provenance)?;
        }
    }
    Ok(())
}
