//! One run, for as long as the server has it in memory.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use tokio::sync::OwnedSemaphorePermit;
use tokio_util::sync::CancellationToken;
use tonic::Status;

use super::convert::unix_seconds;
use super::feed::Feed;
use super::lock;
use super::proto::{self, Action, Outcome, RunState};
use super::publish::{Losses, Publish};
use super::push::Allowance;
use super::store::Store;
use super::viewer::{Camera, Shots, shown_stream};
use crate::config::nearest;
use crate::data::{Kind, Time};
use crate::engine::{self, Behaviour, Monitor, Pace, Stop, Summary, Task};
use crate::error::Result;
use crate::graph::GraphText;
use crate::ops::gaze::Inbox;
use crate::ops::{self, Context, Graph, Request};

/// How often subscribers hear how far a stream has come.
const PROGRESS: Duration = Duration::from_millis(250);
/// The run is saved at every so many of those.
const SAVED_EVERY: u32 = 8;

/// All that it takes to run something, or to read its frames again.
#[derive(Clone)]
pub struct Plan {
    pub graph: GraphText,
    pub overrides: Vec<String>,
    pub request: Request,
}

impl Plan {
    pub fn check(&self) -> Result<Graph> {
        ops::check(&self.graph, &self.overrides)
    }
}

#[derive(Default)]
pub struct ServedRun {
    pub id: String,
    /// `None` for a run that was read from the store.
    pub(super) plan: Option<Plan>,
    record: Mutex<proto::Run>,
    pub(super) feeds: Vec<Arc<Feed>>,
    pub stop: Stop,
    pace: Pace,
    has_live_source: AtomicBool,
    monitor: Monitor,
    pub(super) inbox: Inbox,
    pub(super) allowance: Allowance,
    pub(super) shots: Shots,
    pub(super) ended: CancellationToken,
}

fn lost_name(gaze: &str) -> String {
    format!("{gaze}.lost")
}

impl ServedRun {
    /// `recording` and `params` are how a client asks for the plan.
    pub fn new(
        id: String,
        recording: String,
        params: BTreeMap<String, String>,
        plan: Plan,
        graph: &Graph,
        pace: Pace,
    ) -> Self {
        let sources = graph.nodes.iter().filter(|node| node.inputs.is_empty()).flat_map(|node| &node.outputs);
        let losses = sources
            .filter(|stream| stream.stream_type.kind == Kind::Gaze)
            .map(|gaze| Feed::new(lost_name(&gaze.name), Kind::Events));
        let feeds = graph
            .streams()
            .map(|stream| Feed::new(stream.name.clone(), stream.stream_type.kind))
            .chain(losses);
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
            record: record.into(),
            feeds: feeds.map(Arc::new).collect(),
            pace,
            ..Self::default()
        }
    }

    pub(super) fn past(record: proto::Run) -> Self {
        let feeds: Vec<_> = record.streams.iter().cloned().map(Feed::of).map(Arc::new).collect();
        feeds.iter().for_each(|feed| feed.end(&record));
        let run = Self { id: record.id.clone(), record: record.into(), feeds, ..Self::default() };
        run.ended.cancel();
        run
    }

    pub fn has_captions(&self) -> bool {
        self.feeds.iter().any(|feed| feed.holds(Kind::Captions))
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

    /// Opens the graph's inputs, models and outputs, and adds the tasks that fill the feeds.
    pub fn assemble(&self, graph: &Graph, context: &mut Context, store: &Arc<Store>) -> Result<Vec<Task>> {
        (context.pace, context.inbox) = (self.pace.clone(), Some(self.inbox.clone()));
        let mut tasks = ops::assemble(graph, context)?;
        let publish = |feed: Arc<Feed>, from: engine::Stream| {
            let name = format!("serving {}", feed.name);
            Task::hidden(
                name,
                Behaviour::operator(Publish { run: self.id.clone(), feed, store: store.clone() }),
                [from],
            )
        };
        for (stream, feed) in graph.streams().zip(&self.feeds) {
            tasks.push(publish(feed.clone(), stream.into()));
            if let Some(feed) = self.feeds.iter().find(|feed| feed.name == lost_name(&stream.name)).cloned() {
                tasks.push(Task::hidden(
                    feed.name.clone(),
                    Behaviour::operator(Losses::default()),
                    [stream.into()],
                ));
                tasks.push(publish(feed, engine::Stream { node: tasks.len() - 1, port: 0 }));
            }
        }
        let camera = || Behaviour::operator(Camera::new(self.shots.clone(), Time::MIN));
        tasks.extend(
            shown_stream(graph)
                .map(|frames| Task::hidden("the viewer".to_owned(), camera(), [frames.into()])),
        );
        self.has_live_source.store(context.is_live(), Relaxed);
        let mut record = lock(&self.record);
        record.live = context.is_live() || self.inbox.sender().is_some();
        record.speed = context.pace.speed.unwrap_or(0.0);
        Ok(tasks)
    }

    /// Runs what [`Self::assemble`] gave, and ends the feeds. Its `place` under the limit on runs is free by then.
    pub async fn execute(
        &self,
        tasks: Vec<Task>,
        context: &mut Context,
        store: &Store,
        place: Option<OwnedSemaphorePermit>,
    ) -> Summary {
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
        let summary = tokio::select! {
            summary = ops::execute(tasks, context, self.monitor.clone(), self.stop.clone()) => summary,
            never = keep_up => never,
        };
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
        summary
    }

    pub fn describe(&self) -> proto::Run {
        let mut run = lock(&self.record).clone();
        if run.state() == RunState::Ended {
            return run;
        }
        run.set_state(if self.pace.is_paused() { RunState::Paused } else { RunState::Running });
        // Gaze and sound are read ahead of the frames.
        let frames = self.feeds.iter().find(|feed| feed.holds(Kind::Frames)).or(self.feeds.first());
        run.position = frames.and_then(|feed| feed.bound()).map_or(run.start, Time::seconds);
        run.streams = self.feeds.iter().map(|feed| feed.describe()).collect();
        run.nodes = Vec::from_iter(self.monitor.nodes().into_iter().map(|(name, counts)| proto::Node {
            name,
            received: counts.received,
            sent: counts.sent,
            dropped: counts.dropped.into_iter().map(|(what, count)| (what.to_owned(), count)).collect(),
            busy: counts.busy.as_secs_f64(),
        }));
        run.edges = Vec::from_iter(self.monitor.edges().into_iter().map(|edge| {
            let [writer, reader] = edge.names;
            proto::Edge { writer, reader, passed: edge.passed, queued: edge.queued, dropped: edge.dropped }
        }));
        run
    }

    pub(super) fn control(&self, action: Action) -> Result<(), Status> {
        match action {
            Action::Unspecified => {
                return Err(Status::invalid_argument("set `action` to pause, resume or stop"));
            }
            Action::Stop => self.stop.request(),
            _ if self.ended.is_cancelled() => {
                return Err(Status::failed_precondition("the run has ended; start another"));
            }
            _ if self.has_live_source.load(Relaxed) => {
                return Err(Status::failed_precondition(
                    "a live source cannot wait, so this run can only be stopped",
                ));
            }
            _ => self.pace.set_paused(action == Action::Pause),
        }
        tracing::info!(run = self.id, ?action, "a run was controlled");
        Ok(())
    }
}
