//! A run as a page has it open.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use tonic::Status;

use crate::data::Time;
use crate::error::{Error, Result};
use crate::graph::GraphText;
use crate::ops;
use crate::run::{Extraction, Plan, Request};
use crate::server::footage::{Footage, Planner, keep_preparing};
use crate::server::hub::Hub;
use crate::server::provenance::{Provenance, TrackKind};
use crate::server::run::ServedRun;
use crate::server::{blocking, proto};

const SOUND: &str = "{ version: 1, nodes: { audio: { op: audio, optional: true } } }";

pub struct Viewed {
    pub hub: Arc<Hub>,
    pub run: Arc<ServedRun>,
    pub record: proto::Run,
    /// `None` for a run in a store of version 1 whose graph or recording is gone.
    pub provenance: Option<Provenance>,
}

/// Of a run in a store of version 1, which kept only the names of its graph and recording.
fn inferred(hub: &Hub, record: &proto::Run) -> Result<Provenance, Status> {
    let mut plan = hub.library()?.plan(&record.graph, &record.recording, &record.params)?;
    plan.request.span.start =
        Time::from_seconds(record.start).filter(|&start| start > Time::ZERO).unwrap_or(Time::MIN);
    let mut provenance =
        Provenance::new(&plan, &plan.check()?, &record.params, record.live.then_some(&record.id));
    provenance.is_inferred = true;
    hub.store.save_provenance(&record.id, &provenance)?;
    Ok(provenance)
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
            let provenance = match hub.store.provenance(&run.id)? {
                None if run.plan.is_some() => {
                    return Err(Status::unavailable("the run is opening its inputs and models"));
                }
                None => inferred(&hub, &record).ok(),
                stored => stored,
            };
            work(Arc::new(Self { hub, run, record, provenance }))
        })
        .await
    }

    pub fn provenance(&self) -> Result<&Provenance> {
        self.provenance
            .as_ref()
            .ok_or_else(|| Error::input("the run's graph or recording is no longer there"))
    }

    /// What its corrections are kept under.
    pub fn corrected_name(&self) -> &str {
        if self.record.recording.is_empty() { &self.record.id } else { &self.record.recording }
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

    /// Where the run's file of that `name` is, if clients may have it.
    pub fn file(&self, name: &str) -> Option<PathBuf> {
        let folder = self
            .run
            .plan
            .as_ref()
            .map_or_else(|| self.hub.store.outputs_of(&self.run.id), |plan| plan.request.out.clone());
        Some(folder.join(self.provenance.as_ref()?.files.get(name)?))
    }

    pub fn plan(&self) -> Result<Plan> {
        self.provenance()?.plan(&self.record.graph, self.request()?)
    }

    pub fn footage(&self) -> Result<Arc<Footage>, Status> {
        let footage = self.hub.footage(self.provenance()?)?;
        if self.record.live {
            self.run.live_footage.get_or_init(|| footage.clone());
        }
        Ok(footage)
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
