//! Starts the runs that clients ask for.

use std::sync::{Arc, OnceLock};
use std::time::Instant;

use tonic::Status;

use super::blocking;
use super::corrections::{self, Taken};
use super::hub::Hub;
use super::library::Library;
use super::proto::{self, StartRunRequest};
use super::run::ServedRun;
use crate::data::Time;
use crate::engine::{Controls, Pace, Stop};
use crate::notices::Notices;
use crate::run::{Builder, Plan};

/// A run whose inputs and models are being opened, which can take minutes if those must be fetched.
pub struct Opening {
    pub corrections: Taken,
    pub notices: Notices,
    stop: Stop,
    pub asked_at: Instant,
    /// The run's id, or why there is no run.
    pub outcome: OnceLock<Result<String, Status>>,
}

impl Opening {
    pub fn new(corrections: Taken) -> Arc<Self> {
        let (stop, outcome) = Default::default();
        Arc::new(Self {
            corrections,
            notices: Notices::on_terminal(),
            stop,
            asked_at: Instant::now(),
            outcome,
        })
    }

    pub fn cancel(&self) {
        self.notices.cancel_downloads();
        self.stop.request();
    }
}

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
    pub(super) fn library(&self) -> Result<&Library, Status> {
        self.library.as_ref().ok_or_else(|| {
            Status::failed_precondition("this server has its one run only; `scanpath serve` starts others")
        })
    }

    fn add_corrections(&self, plan: &mut Plan, recording: &str, taken: Taken) -> Result<(), Status> {
        let mut names = if taken == Taken::All { self.store.corrected_recordings()? } else { Vec::new() };
        names.retain(|name| name != recording);
        let mut all = vec![(self.library()?.recording(recording)?, self.store.corrections(recording)?)];
        for name in names {
            // A recording that has gone cannot give examples.
            all.extend(self.library()?.recording(&name).ok().zip(Some(self.store.corrections(&name)?)));
        }
        let all =
            Vec::from_iter(all.into_iter().map(|(path, own)| (path.to_string_lossy().into_owned(), own)));
        Ok(corrections::apply(plan, &all)?)
    }

    pub(super) async fn start(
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
            let (id, mut plan) =
                (hub.new_id(), hub.library()?.plan(&request.graph, &request.recording, &request.params)?);
            let _logged = tracing::info_span!("starting", run = id).entered();
            (plan.request.span, plan.request.out) = (span.clone(), hub.store.outputs_of(&id));
            plan.overrides.extend(request.push_gaze.then(|| "gaze.push=true".to_owned()));
            let uses_corrections = opening.corrections != Taken::None;
            if uses_corrections {
                hub.add_corrections(&mut plan, &request.recording, opening.corrections)?;
            }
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
            run.uses_corrections = uses_corrections;
            let run = Arc::new(run);
            let opened = run.open(&graph, Builder::new(&graph, &plan.request, controls), &hub.store)?;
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
