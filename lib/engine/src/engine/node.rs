//! The loops that drive one source, one processor, or one node's requests.

use std::collections::{HashSet, VecDeque};
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use futures_util::stream::FuturesOrdered;
use tokio_stream::StreamExt;

use super::behaviour::{AnyProcessor, StartRequest, Steps, Work};
use super::edges::{Edges, Next};
use super::monitor::Counters;
use super::{Outlet, Output, Pace, Stop, TOO_SLOW, Task};
use crate::data::{Kind, Message, Reason, Time};
use crate::error::{Error, Result};
use crate::locks::lock;
use crate::notices::Reporter;

/// After a stop, how long a source may be silent while it catches up with the video.
const CATCHING_UP: Duration = Duration::from_secs(1);
/// After a stop, how long a node that stops early may still work.
const WINDING_DOWN: Duration = Duration::from_millis(200);

const SHED_BEFORE: Reason = Reason { what: "messages that the logged run was too slow for", ..TOO_SLOW };
const STOPPED: Reason =
    Reason { code: "stopped", what: "messages that were waiting when the run was stopped" };

pub struct NodeRunner {
    index: usize,
    outputs: Option<Vec<Kind>>,
    shed_before: HashSet<(usize, Time)>,
    /// The time that it may still work once the run is stopped, if that is limited.
    allowance: Option<Duration>,
    excerpt: Option<Range<Time>>,
    last_step: Duration,
    counters: Arc<Counters>,
    edges: Arc<Edges>,
    stop: Stop,
    pace: Pace,
    reporter: Reporter,
    out: Output,
    /// For each output, the bound that its edges have been told, or can see from its messages.
    told: Vec<Time>,
    succeeded: bool,
}

impl NodeRunner {
    pub async fn run(
        index: usize,
        task: Task,
        (counters, edges, stop, pace): (Arc<Counters>, Arc<Edges>, Stop, Pace),
        reporter: Reporter,
    ) -> Result<()> {
        // Declared before the runner, so that the node leaves the graph before a slow source is closed.
        let mut work = task.behaviour.work;
        let mut node = Self {
            index,
            told: vec![Time::MIN; task.outputs.as_ref().map_or(1, Vec::len)],
            outputs: task.outputs,
            shed_before: task.shed_before,
            allowance: task.stops_early.then_some(WINDING_DOWN),
            excerpt: task.excerpt,
            last_step: Duration::ZERO,
            counters,
            edges,
            stop,
            pace,
            reporter,
            out: Output::default(),
            succeeded: false,
        };
        let result = match &mut work {
            Work::Source(steps) if task.gives_notices => node.pass_on(steps).await,
            Work::Source(steps) => node.run_source(steps, task.span).await,
            Work::Processor { processor, has_thread } => {
                node.run_processor(&mut **processor, *has_thread).await
            }
            Work::Requests { most, start } => node.run_requests(*most, start).await,
        };
        node.succeeded = result.is_ok();
        result
    }

    /// Forwards the notices' source, which ignores the run's span, its pace and a stop request.
    async fn pass_on(&mut self, steps: &mut Steps) -> Result<()> {
        while let Some(step) = steps.try_next().await? {
            self.out = step;
            self.deliver().await?;
        }
        Ok(())
    }

    /// `None` when the source has ended, or the run no longer waits for it.
    async fn next_step(&mut self, steps: &mut Steps, bound: Time) -> Result<Option<Output>> {
        if !self.stop.is_requested() {
            tokio::select! {
                biased;
                step = steps.try_next() => return step,
                () = self.stop.requested() => {}
            }
        }
        // A source that follows the run's clock could not catch up with the video in a pause.
        self.pace.resume();
        if self.stop.has_passed(bound) {
            return Ok(None);
        }
        tokio::time::timeout(CATCHING_UP, steps.try_next()).await.unwrap_or(Ok(None))
    }

    async fn run_source(&mut self, steps: &mut Steps, span: Range<Time>) -> Result<()> {
        let mut bound = Time::MIN;
        while bound < span.end
            && let Some(step) = self.next_step(steps, bound).await?
        {
            self.out = step;
            self.count(self.out.busy);
            for (port, message) in std::mem::take(&mut self.out.messages) {
                bound = bound.max(message.time());
                if message.time() >= span.end {
                    return Ok(());
                }
                let Some(message) = message.within(&span) else { continue };
                if self.is_in_excerpt(&message) && self.pace.due(message.time()).is_some() {
                    // The bound is sent before sleeping, so that a pause in this stream holds up no join.
                    self.edges.advance(self.index, |_| message.time());
                    tokio::select! {
                        () = self.pace.reach(message.time()) => {}
                        () = self.stop.requested() => {}
                    }
                }
                if !self.stop.admits(&message) {
                    return Ok(());
                }
                self.send(port, message).await?;
            }
            bound = bound.max(self.out.bound(0));
            self.out.advance(bound);
            self.deliver().await?;
            tokio::task::consume_budget().await;
        }
        Ok(())
    }

    /// What lies around an excerpt is neither paced nor counted.
    fn is_in_excerpt(&self, message: &Message) -> bool {
        self.excerpt.as_ref().is_none_or(|span| message.clone().within(span).is_some())
    }

    fn is_counted(&self, message: &Message) -> bool {
        self.is_in_excerpt(message) && !message.is_ongoing()
    }

    /// Whether the node should take the message that has come by `input`. If not, it is counted.
    fn takes(&mut self, input: usize, message: &Message) -> bool {
        let is_out_of_time =
            self.allowance.is_some_and(|left| left <= self.last_step) && self.stop.is_requested();
        let reason = if is_out_of_time {
            STOPPED
        } else if !self.shed_before.is_empty() && self.shed_before.contains(&(input, message.time())) {
            SHED_BEFORE
        } else {
            self.counters.received.add(self.is_counted(message).into());
            return true;
        };
        if !message.is_ongoing() {
            self.count_dropped(reason, 1, input);
        }
        false
    }

    async fn run_processor(&mut self, processor: &mut dyn AnyProcessor, has_thread: bool) -> Result<()> {
        let mut known = Time::MIN;
        loop {
            let ready =
                has_thread.then(|| self.edges.receive(self.index, known, false).now_or_never()).flatten();
            let next = match ready {
                Some(next) => next?,
                None => {
                    processor.take_pause()?;
                    self.edges.receive(self.index, known, true).await?
                }
            };
            let (bound, message) = match next {
                Next::Message(input, message) => (message.time(), Some((input, message))),
                Next::Unordered(input, message) => (known, Some((input, message))),
                Next::Bound(bound) => (bound, None),
                Next::End => return self.step(|out| processor.take_end(out)).await,
            };
            let mut new_bound = (bound > known).then_some(bound);
            if new_bound.is_some() {
                known = bound;
                self.reporter.reach(bound);
            }
            let message = message.filter(|(input, message)| self.takes(*input, message));
            // Readers must not wait for a bound while a slow node works. A quick one does both in one step.
            if let Some(bound) = new_bound.take_if(|_| has_thread) {
                let slowest = self.last_step;
                self.step(|out| processor.take_bound(bound, out)).await?;
                self.last_step = slowest;
            }
            if new_bound.is_some() || message.is_some() {
                self.step(|out| {
                    new_bound.map_or(Ok(()), |bound| processor.take_bound(bound, out))?;
                    message.map_or(Ok(()), |(input, message)| processor.take_message(input, message, out))
                })
                .await?;
            }
            // A processor that always finds work must still let the others on its thread run.
            tokio::task::consume_budget().await;
        }
    }

    async fn run_requests(&mut self, most: usize, start: &mut StartRequest) -> Result<()> {
        // Each is a task, so that it goes on while the node waits for room in an edge.
        let mut in_flight = FuturesOrdered::new();
        let mut times = VecDeque::new();
        let mut known = Time::MIN;
        let mut has_ended = false;
        while !(has_ended && times.is_empty()) {
            let has_room = !has_ended && times.len() < most;
            tokio::select! {
                biased;
                Some(answer) = in_flight.next() => {
                    let (answer, busy) = Result::map_err(answer, super::thread::bug)?;
                    self.reporter.reach(times.pop_front().expect("each request has a time"));
                    self.out = answer?;
                    self.count(busy);
                }
                next = self.edges.receive(self.index, known, times.is_empty()), if has_room => match next? {
                    Next::Message(input, message) | Next::Unordered(input, message) => {
                        known = known.max(message.time());
                        self.reporter.reach(known);
                        if self.takes(input, &message) {
                            times.push_back(message.time());
                            let began = Instant::now();
                            let request = start(message);
                            let timed = request.map(move |answer| (answer, began.elapsed()));
                            let task = tokio::spawn(self.reporter.during_task(timed));
                            in_flight.push_back(tokio_util::task::AbortOnDropHandle::new(task));
                        }
                    }
                    Next::Bound(bound) => known = bound,
                    Next::End => has_ended = true,
                },
            }
            self.out.advance(times.front().copied().unwrap_or(known));
            self.deliver().await?;
        }
        Ok(())
    }

    /// Calls the processor once and passes on what it made, even if it then failed.
    async fn step(&mut self, call: impl FnOnce(&mut Output) -> Result<()>) -> Result<()> {
        let began = Instant::now();
        let result = call(&mut self.out);
        self.count(began.elapsed());
        self.deliver().await.and(result)
    }

    /// Sends the messages and bounds that are in `out`.
    async fn deliver(&mut self) -> Result<()> {
        let mut messages = std::mem::take(&mut self.out.messages);
        for (port, message) in messages.drain(..) {
            self.send(port, message).await?;
        }
        self.out.messages = messages;
        if self.told.iter().enumerate().any(|(port, &told)| self.out.bound(port) > told) {
            self.told.iter_mut().enumerate().for_each(|(port, told)| *told = self.out.bound(port).max(*told));
            self.edges.advance(self.index, |port| self.told[port]);
        }
        Ok(())
    }

    /// Takes the counts that are in `out`, from a step that took `busy`.
    fn count(&mut self, busy: Duration) {
        self.counters.busy_nanos.add(busy.as_nanos() as u64);
        self.last_step = busy;
        if let Some(left) = self.allowance.as_mut().filter(|_| self.stop.is_requested()) {
            *left = left.saturating_sub(busy);
        }
        if let Some(receipt) = self.out.receipt.take() {
            let _ = receipt.send(self.out.dropped.clone());
        }
        while let Some((reason, count)) = self.out.dropped.pop() {
            self.count_dropped(reason, count, 0);
        }
        while let Some((what, count)) = self.out.filtered.pop() {
            *lock(&self.counters.filtered).entry(what).or_default() += count;
        }
    }

    fn count_dropped(&self, reason: Reason, count: u64, input: usize) {
        *lock(&self.counters.dropped).entry(reason.what).or_default() += count;
        self.reporter.dropped(self.reporter.reached(), count, reason, input);
    }

    async fn send(&mut self, port: usize, message: Message) -> Result<()> {
        let time = message.time();
        let kind = message.kind();
        if self.outputs.as_ref().is_some_and(|kinds| kinds.get(port) != Some(&kind)) {
            return Err(Error::failed(format!(
                "it emitted {kind} on output {port}, which it did not declare"
            )));
        }
        let is_counted = self.is_counted(&message);
        self.edges.send(Outlet { node: self.index, port }, message).await?;
        self.counters.sent.add(is_counted.into());
        self.told[port] = self.told[port].max(time);
        self.reporter.reach(self.reporter.reached().max(time));
        Ok(())
    }
}

/// The node leaves the graph in `drop`, so that a panic also stops the run instead of hanging it.
impl Drop for NodeRunner {
    fn drop(&mut self) {
        if !self.succeeded {
            self.stop.request();
        }
        self.edges.leave(self.index);
    }
}
