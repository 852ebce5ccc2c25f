//! Starts the runs that clients ask for.

use std::path::PathBuf;
use std::sync::Arc;

use scanpath_engine::data::Time;
use scanpath_engine::engine::{Controls, Pace};
use scanpath_engine::notices;
use scanpath_io::recording::corrections::files_of;
use tonic::Status;

use super::Hub;
use super::opening::Opening;
use crate::run::{Builder, Plan};
use crate::server::library::Library;
use crate::server::proto::{self, StartRunRequest};
use crate::server::provenance::{Teachers, played_streams};
use crate::server::run::ServedRun;
use crate::server::studies::stream_of_looks;
use crate::server::{blocking, corrections};

fn span(request: &StartRunRequest) -> Result<std::ops::Range<Time>, Status> {
    let time = |seconds: Option<f64>, usual| {
        seconds.map_or(Some(usual), |seconds| Time::from_seconds(seconds).filter(|_| seconds >= 0.0))
    };
    let span =
        time(request.start, Time::MIN).zip(time(request.end, Time::MAX)).filter(|(start, end)| start < end);
    span.map(|(start, end)| start..end).ok_or_else(|| {
        Status::invalid_argument("`start` and `end` must be seconds from 0, with `end` the later")
    })
}

impl Hub {
    pub(crate) fn library(&self) -> Result<&Library, Status> {
        self.library.as_ref().ok_or_else(|| {
            Status::failed_precondition("this server has its one run only; `scanpath serve` starts others")
        })
    }

    /// The recordings of the library that have corrections, each with its name.
    pub(crate) fn corrected_recordings(&self) -> Result<Vec<(String, PathBuf)>, Status> {
        let library = self.library()?;
        let names = library.list().recordings.into_iter().map(|recording| recording.name);
        let all = names.filter_map(|name| library.recording(&name).ok().map(|path| (name, path)));
        Ok(all.filter(|(_, path)| files_of(path).iter().any(|file| file.exists())).collect())
    }

    fn teach(&self, plan: &mut Plan, teachers: Teachers) -> Result<(), Status> {
        let mut recordings =
            Vec::from_iter(plan.request.recording.clone().filter(|_| teachers != Teachers::None));
        if teachers == Teachers::All {
            let others = self.corrected_recordings()?.into_iter().map(|(_, path)| path);
            recordings.extend(others.filter(|path| Some(path) != plan.request.recording.as_ref()));
        }
        let mut lessons = Vec::new();
        for path in &recordings {
            match corrections::moments_of(path, path) {
                Ok(own) => lessons.extend(own),
                Err(error) => notices::warn(
                    "not-seen",
                    format_args!("a recording's labels are not learnt from: {error}"),
                ),
            }
        }
        Ok(corrections::teach(plan, &lessons)?)
    }

    pub(crate) async fn start(
        self: &Arc<Self>,
        request: StartRunRequest,
        opening: Arc<Opening>,
    ) -> Result<proto::Run, Status> {
        if !(request.speed.is_finite() && request.speed >= 0.0) {
            return Err(Status::invalid_argument(
                "`speed` must be a multiple of real time, or 0 for as fast as possible",
            ));
        }
        let span = span(&request)?;
        self.library()?;
        if self.closing.is_cancelled() {
            return Err(Status::unavailable("the server is shutting down"));
        }
        let place = self.places.clone().try_acquire_owned().map_err(|_| {
            Status::resource_exhausted(format!(
                "the server has its limit of {} runs; stop one, or raise --max-runs",
                self.limits.runs
            ))
        })?;
        let hub = self.clone();
        // All of it happens here, so that a client that hangs up leaves no run half started.
        blocking(move || {
            let id = hub.new_id();
            let mut plan = hub.library()?.plan(&request.graph, &request.recording, &request.params)?;
            let _logged = tracing::info_span!("starting", run = id).entered();
            plan.request.span = span.clone();
            plan.request.out = hub.store.outputs_of(&id);
            for source in &request.push {
                // Any other character could make the override set another key.
                if !source.chars().all(|letter| letter.is_alphanumeric() || "_-".contains(letter)) {
                    return Err(Status::invalid_argument("`push` takes the names of source nodes"));
                }
                plan.overrides.push(format!("{source}.push=true"));
            }
            hub.move_corrections(&request.recording)?;
            opening.notices.reporter(None).during(|| hub.teach(&mut plan, opening.teachers))?;
            let graph = plan.check()?;
            let pace = Pace::new(Some(request.speed).filter(|&speed| speed > 0.0), span.start);
            let controls = Controls {
                pace,
                notices: opening.notices.clone(),
                stop: opening.stop.clone(),
                ..Controls::default()
            };
            let mut run = ServedRun::new(
                id,
                request.recording.clone(),
                request.params.clone(),
                plan.clone(),
                &graph,
                controls.clone(),
            );
            run.teachers = opening.teachers;
            let run = Arc::new(run);
            let mut builder = Builder::new(&graph, &plan.request, controls);
            if let Some((looks, stream)) = opening.looks.clone().zip(stream_of_looks(&graph)) {
                let played = played_streams(&graph).into_iter().map(|(_, stream)| stream);
                builder = builder.only(played).with_given(stream, looks);
            }
            let opened = run.open(&graph, builder, &hub.store)?;
            if opening.stop.is_requested() {
                drop(opened);
                hub.forget(&run.id)?;
                return Err(Status::cancelled("the run was cancelled"));
            } else if request.paused {
                run.control(proto::Action::Pause)?;
            }
            hub.add(&run)?;
            tracing::info!(graph = request.graph, recording = request.recording, "a run started");
            let described = run.describe();
            tokio::spawn(async move {
                let closing = async {
                    hub.closing.cancelled().await;
                    run.controls.stop.request();
                    std::future::pending().await
                };
                tokio::select! {
                    _ = run.execute(opened, &hub.store, Some(place)) => {}
                    () = closing => {}
                }
            });
            Ok(described)
        })
        .await
    }
}
