//! One run, for as long as the server has it in memory.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, SystemTime};

use scanpath_engine::clock::run::Clock;
use scanpath_engine::config::nearest;
use scanpath_engine::data::{Kind, Time};
use scanpath_engine::engine::{Behaviour, Controls, Outlet};
use scanpath_engine::error::Result;
use scanpath_engine::graph::NOTICE_STREAMS;
use tokio::sync::OwnedSemaphorePermit;
use tokio_util::sync::CancellationToken;
use tonic::Status;

use super::convert::unix_seconds;
use super::delivery::feed::Feed;
use super::delivery::publish::{Losses, Publish};
use super::footage::{LiveFootage, LiveTap};
use super::lock;
use super::privacy::shown_streams;
use super::proto::{self, Action, Outcome, RunState};
use super::provenance::{Provenance, Teachers, hidden_now, played_streams};
use super::push::{Inbox, has_ended};
use super::store::Store;
use crate::operator::definition::Graph;
use crate::run::{Builder, Changer, Ended, IsWatched, Plan, Refusal, Run};

/// How often subscribers hear how far a stream has come.
const PROGRESS: Duration = Duration::from_millis(250);
/// The run is saved once in this many progress ticks.
const SAVED_EVERY: u32 = 8;

#[derive(Default)]
pub struct ServedRun {
    pub id: String,
    /// `None` for a run that was read from the store.
    pub(super) plan: Option<Plan>,
    record: Mutex<proto::Run>,
    pub(super) feeds: Vec<Arc<Feed>>,
    pub(super) controls: Controls,
    /// The feed of all of the run's notices. A run that an earlier release stored has none.
    pub(super) notices: Option<Arc<Feed>>,
    has_live_source: AtomicBool,
    /// Receives what clients push. Only a run that takes pushes has one.
    inbox: OnceLock<Inbox>,
    /// It is there while the run goes on, and is locked for the whole of a change.
    changer: Mutex<Option<Arc<Changer>>>,
    /// The run's clock, which is set only if the run is live or takes pushes.
    clock: Arc<OnceLock<Clock>>,
    /// The stream whose delay is the run's: the frames that the viewer shows, or else the first.
    main_stream: String,
    pub(super) live_footage: LiveFootage,
    pub(super) teachers: Teachers,
    /// `run --listen` takes calls while its models are still loading.
    pub(super) begun: CancellationToken,
    pub(super) ended: CancellationToken,
}

/// Ends the name of the stream that says when a gaze was lost.
pub const LOST: &str = ".lost";

fn lost_name(gaze: &str) -> String {
    format!("{gaze}{LOST}")
}

fn notices_among(feeds: &[Arc<Feed>]) -> Option<Arc<Feed>> {
    NOTICE_STREAMS
        .iter()
        .rev()
        .find_map(|name| feeds.iter().find(|feed| feed.name == *name && feed.holds(Kind::Notices)))
        .cloned()
}

impl ServedRun {
    /// `recording` and `params` are how a client asks for the plan.
    pub fn new(
        id: String,
        recording: String,
        params: BTreeMap<String, String>,
        plan: Plan,
        graph: &Graph,
        controls: Controls,
    ) -> Self {
        let sources = graph.nodes.iter().filter(|node| node.inputs.is_empty()).flat_map(|node| &node.outputs);
        let losses = sources
            .filter(|stream| stream.kind == Kind::Gaze)
            .map(|gaze| Feed::new(lost_name(&gaze.name), Kind::Events));
        let feeds = graph
            .streams_to_serve()
            .map(|stream| Feed::for_stream(graph, stream))
            .chain(losses)
            .map(Arc::new)
            .collect::<Vec<_>>();
        let record = proto::Run {
            id: id.clone(),
            graph: plan.graph.name.clone(),
            recording,
            params,
            state: RunState::Running.into(),
            start: plan.request.span.start.max(Time::ZERO).seconds(),
            started_at: unix_seconds(SystemTime::now()),
            ..Default::default()
        };
        Self {
            id,
            plan: Some(plan),
            main_stream: shown_streams(graph)
                .first()
                .copied()
                .or(graph.streams_to_serve().find(|it| it.kind != Kind::Notices))
                .map(|it| it.name.clone())
                .unwrap_or_default(),
            record: record.into(),
            notices: notices_among(&feeds),
            feeds,
            controls,
            ..Self::default()
        }
    }

    pub(super) fn past(record: proto::Run) -> Self {
        let feeds: Vec<_> = record.streams.iter().cloned().map(Feed::of).map(Arc::new).collect();
        feeds.iter().for_each(|feed| feed.end(&record));
        let run = Self {
            id: record.id.clone(),
            record: record.into(),
            notices: notices_among(&feeds),
            feeds,
            ..Self::default()
        };
        run.begun.cancel();
        run.ended.cancel();
        run
    }

    pub(super) fn feed(&self, name: &str) -> Result<Arc<Feed>, Status> {
        self.feeds.iter().find(|feed| feed.name == name).cloned().ok_or_else(|| {
            let help = nearest(name, self.feeds.iter().map(|feed| &*feed.name));
            if name.is_empty() {
                Status::invalid_argument(format!("`stream` is empty; {help}"))
            } else {
                Status::not_found(format!("the run has no such stream; {help}"))
            }
        })
    }

    /// Adds the tasks that fill the feeds, and opens the run.
    pub fn open(&self, graph: &Graph, mut builder: Builder, store: &Arc<Store>) -> Result<Run> {
        let publishing = |feed: &Arc<Feed>| {
            let publish = Publish {
                run: self.id.clone(),
                feed: feed.clone(),
                store: store.clone(),
                clock: self.clock.clone(),
            };
            // Keeping a frame's pixels for a subscriber may mean decoding them.
            let may_block = feed.is_stored || feed.holds(Kind::Frames);
            if may_block { Behaviour::thread(publish) } else { Behaviour::task(publish) }
        };
        let publish = |builder: &mut Builder, feed: &Arc<Feed>, from: Outlet| {
            builder.attach(format!("serving {}", feed.name), publishing(feed), [from]);
        };
        for (stream, feed) in graph.streams_to_serve().zip(&self.feeds) {
            if feed.withheld.is_none() {
                let watched = feed.clone();
                let is_watched: IsWatched = Arc::new(move || watched.stills.is_watched());
                builder.attach_showing(
                    format!("serving {}", feed.name),
                    publishing(feed),
                    stream,
                    Some(is_watched),
                );
            } else {
                publish(&mut builder, feed, stream.into());
            }
            let mut further = self.feeds.iter().skip(graph.streams_to_serve().count());
            if let Some(feed) = further.find(|feed| feed.name == lost_name(&stream.name)) {
                let camera = shown_streams(graph).first().map(|shown| Outlet { node: shown.source, port: 0 });
                let inputs = [stream.into()].into_iter().chain(camera);
                let losses = builder.attach(feed.name.clone(), Behaviour::task(Losses::default()), inputs);
                publish(&mut builder, feed, losses);
            }
        }
        for (track, (kind, stream)) in played_streams(graph).into_iter().enumerate() {
            let tap = LiveTap::new(self.live_footage.clone(), track, kind);
            let footage = self.live_footage.clone();
            let is_watched: IsWatched =
                Arc::new(move || footage.get().is_some_and(|footage| footage.is_watched()));
            builder.attach_showing("the viewer".to_owned(), Behaviour::task(tap), stream, Some(is_watched));
        }
        let (inbox, pushed) = Inbox::new(graph);
        builder.pushed = Some(pushed);
        builder.is_correctable = true;
        // What is hidden is read before the run opens, so that the run hides at least as much.
        let hidden = self.plan.as_ref().and_then(|plan| hidden_now(&plan.request).ok()).unwrap_or_default();
        let run = builder.open()?;
        if run.takes_pushes {
            self.inbox.get_or_init(|| inbox);
        }
        if run.takes_pushes || run.is_live {
            self.clock.get_or_init(|| run.clock.clone());
        }
        *lock(&self.changer) = Some(run.changer.clone());
        self.has_live_source.store(run.is_live, Relaxed);
        let mut record = lock(&self.record);
        record.live = run.is_live || run.takes_pushes;
        record.speed = run.controls.pace.speed.unwrap_or(0.0);
        if let Some(plan) = &self.plan {
            let mut plan = plan.clone();
            plan.request.as_of.changes = Some(run.changes);
            let mut provenance =
                Provenance::new(&plan, graph, &record.params, record.live.then_some(&self.id), hidden);
            provenance.teachers = self.teachers;
            provenance.anchors = Some(run.anchors.clone());
            provenance.areas.clone_from(&run.areas);
            store.save_provenance(&self.id, &provenance)?;
        }
        Ok(run)
    }

    /// Runs what [`Self::open`] gave, and ends the feeds. Its `place` under the limit on runs is free by
    /// then.
    pub async fn execute(&self, run: Run, store: &Store, place: Option<OwnedSemaphorePermit>) -> Ended {
        self.begun.cancel();
        let keep_up = async {
            for tick in 1_u32.. {
                tokio::time::sleep(PROGRESS).await;
                self.feeds.iter().for_each(|feed| feed.announce());
                if tick.is_multiple_of(SAVED_EVERY) {
                    // A failure shows where it matters: at the next stored message, or at the end.
                    let _ = tokio::task::block_in_place(|| store.save(&self.describe()));
                }
            }
            std::future::pending().await
        };
        let ended = tokio::select! {
            ended = run.execute() => ended,
            never = keep_up => never,
        };
        // It keeps the nodes' models alive.
        tokio::task::block_in_place(|| lock(&self.changer).take());
        let summary = &ended.summary;
        let mut record = proto::Run { ended_at: unix_seconds(SystemTime::now()), ..self.describe() };
        record.set_state(RunState::Ended);
        record.set_outcome(match summary.errors.first() {
            Some(_) => Outcome::Failed,
            None if summary.was_stopped => Outcome::Stopped,
            None => Outcome::Completed,
        });
        record.error = summary.errors.first().map(ToString::to_string).unwrap_or_default();
        if let Err(error) = tokio::task::block_in_place(|| store.save(&record)) {
            tracing::error!(run = self.id, "after a restart, this run will seem cut short: {error}");
        }
        tracing::info!(run = self.id, outcome = ?record.outcome(), error = record.error, "a run ended");
        drop(place);
        *lock(&self.record) = record.clone();
        self.ended.cancel();
        self.feeds.iter().for_each(|feed| feed.end(&record));
        ended
    }

    pub fn describe(&self) -> proto::Run {
        let mut run = lock(&self.record).clone();
        if run.state() == RunState::Ended {
            return run;
        }
        run.set_state(if self.controls.pace.is_paused() { RunState::Paused } else { RunState::Running });
        // Gaze and sound are read ahead of the frames.
        let frames = self
            .feeds
            .iter()
            .find(|feed| feed.holds(Kind::Frames))
            .or(self.feeds.iter().find(|feed| !feed.holds(Kind::Notices)));
        run.position = frames.and_then(|feed| feed.bound()).map_or(run.start, Time::seconds);
        run.streams = self.feeds.iter().map(|feed| feed.describe()).collect();
        let owned = |(what, count): (&str, u64)| (what.to_owned(), count);
        run.nodes =
            Vec::from_iter(self.controls.monitor.nodes().into_iter().map(|(name, counts)| proto::Node {
                name,
                received: counts.received,
                sent: counts.sent,
                dropped: counts.dropped.into_iter().map(owned).collect(),
                filtered: counts.filtered.into_iter().map(owned).collect(),
                busy: counts.busy.as_secs_f64(),
            }));
        run.edges = Vec::from_iter(self.controls.monitor.edges().into_iter().map(|edge| {
            let [writer, reader] = edge.names;
            proto::Edge { writer, reader, passed: edge.passed, queued: edge.queued, dropped: edge.dropped }
        }));
        run
    }

    /// Changes parameters, and gives the time from which the new values hold. It blocks.
    pub(super) fn set_params(
        &self,
        values: &BTreeMap<String, String>,
        time: Option<Time>,
        store: &Store,
    ) -> Result<Time, Status> {
        let changer = lock(&self.changer);
        let changer = changer.as_ref().ok_or_else(has_ended)?;
        let run = self.describe();
        let now = || self.now().or(Time::from_seconds(run.position)).unwrap_or_default();
        let change = changer.change(values, time, now).map_err(|refusal| match refusal {
            Refusal::BadParameter(error) => Status::invalid_argument(error.to_string()),
            Refusal::CannotChange(error) => error.into(),
        })?;
        let time = Time::from_nanos(change.time);
        tracing::info!(run = self.id, %time, "a run's parameters were changed");
        // A live run's pictures are kept as they were made. Those of any other are made again for the viewer.
        if let Some(mut provenance) = store.provenance(&self.id)?.filter(|_| !run.live) {
            provenance.add_change(change);
            store.save_provenance(&self.id, &provenance)?;
        }
        Ok(time)
    }

    pub(super) fn inbox(&self) -> Result<&Inbox, Status> {
        match self.inbox.get() {
            _ if self.ended.is_cancelled() => Err(has_ended()),
            Some(inbox) => Ok(inbox),
            None => Err(Status::failed_precondition(
                "this run takes nothing from clients; name a source in `push` when starting it, or give a source `push: true`",
            )),
        }
    }

    /// What the recording clock reads, if the run is live or takes pushes.
    pub(super) fn now(&self) -> Option<Time> {
        self.clock.get()?.now()
    }

    /// Each stream's name and delay in seconds, and whether that is the run's, while it goes on.
    pub(super) fn delays(&self) -> impl Iterator<Item = (&str, f64, bool)> {
        let feeds = self.feeds.iter().filter(|_| !self.ended.is_cancelled());
        feeds.filter_map(|feed| Some((&*feed.name, (*lock(&feed.delay))?, feed.name == self.main_stream)))
    }

    pub(super) fn control(&self, action: Action) -> Result<(), Status> {
        match action {
            Action::Unspecified => {
                return Err(Status::invalid_argument("set `action` to pause, resume or stop"));
            }
            Action::Stop => self.controls.stop.request(),
            _ if self.ended.is_cancelled() => {
                return Err(Status::failed_precondition("the run has ended; start another"));
            }
            _ if self.has_live_source.load(Relaxed) => {
                return Err(Status::failed_precondition(
                    "a live source cannot wait, so this run can only be stopped",
                ));
            }
            _ => self.controls.pace.set_paused(action == Action::Pause),
        }
        tracing::info!(run = self.id, ?action, "a run was controlled");
        Ok(())
    }
}
