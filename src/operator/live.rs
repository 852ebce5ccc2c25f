//! Puts any live stream on the recording clock, and keeps its bound moving while it is silent.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

pub use batch::{Batch, SenderClock, read_wait};
use order::Order;
use scanpath_engine::clock::run::Clock;
use scanpath_engine::data::Time;
use scanpath_engine::engine::Output;
use scanpath_engine::error::Result;
use scanpath_engine::notices;
use stamps::{Stamp, Stamps};
use tokio_stream::{Stream, StreamExt};

mod batch;
mod order;
mod stamps;
#[cfg(test)]
mod tests;

/// A silent stream's bound follows the clock in steps of this length.
const BOUND_STEP: Duration = Duration::from_millis(10);
/// The most samples that may wait for their time, or for the first frame.
const MOST_HELD: usize = 100_000;
/// The most chunks of sound that may wait for the first frame.
const MOST_PIECES_HELD: usize = 500;
/// A timestamp further ahead of the run than this is taken for a fault.
const FURTHEST_AHEAD: Duration = Duration::from_secs(60);

/// One step of a live stream.
#[non_exhaustive]
pub struct Placed<T> {
    /// In order, each with its time on the recording clock.
    pub samples: Vec<(Time, T)>,
    /// Nothing earlier will follow. It is [`Time::MAX`] in the last step.
    pub bound: Time,
    /// The step's counts of drops. Emit the samples into it, and advance it to the bound.
    pub out: Output,
}

/// What the summary calls the samples that a live stream loses.
#[derive(Clone, Copy)]
pub struct Losses {
    pub late: &'static str,
    pub ahead: &'static str,
    pub before_start: &'static str,
}

/// Turns arrivals into samples in time order. They go on as they come, unless an earlier one is expected.
pub struct LiveStream<T> {
    clock: Clock,
    wait: Duration,
    pub(crate) offset: Time,
    pub(crate) losses: Losses,
    /// Whether samples are known to come in order. The caller then drops those that are late.
    pub(crate) is_in_order: bool,
    /// For a stream with a steady rate: its node's name, and the shortest gap that the user is told of.
    pub(crate) gaps: Option<(String, Duration)>,
    stamps: Stamps,
    /// Samples wait here until the clock has started.
    arrived: VecDeque<(Instant, Stamp, T)>,
    order: Order<T>,
    /// The run waits no longer for anything before this.
    waited_until: Time,
    promised: Time,
}

impl<T: Send> LiveStream<T> {
    /// Makes a stream that counts and drops any sample that arrives over `wait` after its time.
    pub fn new(clock: &Clock, wait: Duration) -> Self {
        let losses = Losses {
            late: "messages that came too late",
            ahead: "messages stamped too far ahead of the run",
            before_start: "messages that came before the first frame",
        };
        Self {
            clock: clock.clone(),
            wait,
            offset: Time::ZERO,
            losses,
            is_in_order: false,
            gaps: None,
            stamps: Stamps::default(),
            arrived: VecDeque::new(),
            order: Order::new(wait),
            waited_until: Time::MIN,
            promised: Time::MIN,
        }
    }

    /// Puts `batches` on the recording clock. The result ends when they do, or else with the run's last
    /// camera.
    pub fn place(
        mut self,
        batches: impl Stream<Item = Result<Batch<T>>> + Send,
    ) -> impl Stream<Item = Result<Placed<T>>> + Send {
        async_stream::stream! {
            let mut batches = std::pin::pin!(batches);
            while self.promised < Time::MAX {
                let next = tokio::select! {
                    biased;
                    next = batches.next() => next.map(|batch| batch.map(Some)),
                    () = self.clock.pass(BOUND_STEP) => Some(Ok(None)),
                };
                match next {
                    Some(Ok(batch)) => yield Ok(self.step(batch, false)),
                    None => {
                        // The first frame may have been sent together with this stream's last samples.
                        if !self.arrived.is_empty() {
                            let _ = tokio::time::timeout(self.wait, self.clock.pass(Duration::ZERO)).await;
                        }
                        yield Ok(self.step(None, true));
                    }
                    Some(Err(error)) => {
                        yield Ok(Placed { bound: Time::MIN, ..self.step(None, true) });
                        yield Err(error);
                    }
                }
            }
        }
    }

    fn step(&mut self, batch: Option<Batch<T>>, has_ended: bool) -> Placed<T> {
        // What is still queued came before now, so the run is only as far as the batch in hand.
        let mut reached = Instant::now();
        let mut out = Output::default();
        if let Some(Batch { at, clock, samples, counts, device, disorder }) = batch {
            reached = at;
            out = counts;
            self.order.known_disorder = disorder;
            let stamped = |(time, sample)| (at, Stamp::new(time, clock, device.as_ref()), sample);
            self.arrived.extend(samples.into_iter().map(stamped));
            if let Some((at, stamp, _)) = self.arrived.front().filter(|_| self.clock.awaits_first_sample()) {
                self.clock.start(self.stamps.taken_at(stamp, *at));
            }
        }
        let now = self.clock.time_of(reached);
        match now {
            Some(now) => {
                while let Some((at, stamp, sample)) = self.arrived.pop_front() {
                    self.hold(at, &stamp, sample, &mut out);
                }
                self.waited_until = self.waited_until.max(now - self.wait);
            }
            None => {
                let room = if has_ended {
                    0
                } else if self.is_in_order {
                    MOST_PIECES_HELD
                } else {
                    MOST_HELD
                };
                let excess = self.arrived.drain(..self.arrived.len().saturating_sub(room)).count();
                out.count_dropped(excess, "no-frame", self.losses.before_start);
            }
        }
        let mut samples = self.release(now.unwrap_or(Time::MIN));
        if has_ended || self.clock.is_over(self.promised) {
            self.waited_until = Time::MAX;
            samples.extend(self.release(Time::MAX));
        }
        Placed { samples, bound: self.promised, out }
    }

    fn hold(&mut self, at: Instant, stamp: &Stamp, sample: T, out: &mut Output) {
        let arrival = self.clock.time_of(at).expect("the clock has started");
        let taken = self.stamps.place(stamp, at, arrival);
        let time = taken.after(self.offset);
        if time < self.promised && !self.is_in_order {
            if time >= self.waited_until {
                self.order.learn_of_disorder(self.promised.since(time), arrival);
            }
            out.count_dropped(1, "late", self.losses.late);
        } else if taken > arrival + FURTHEST_AHEAD || self.order.len() >= MOST_HELD {
            out.count_dropped(1, "stray-time", self.losses.ahead);
        } else {
            let may_be_overtaken = !self.is_in_order && !matches!(stamp, Stamp::None);
            let is_shared = matches!(stamp, Stamp::Device(..));
            self.order.hold(order::Sample { time, taken, arrival, may_be_overtaken, is_shared }, sample);
        }
    }

    /// Takes the samples that need wait no longer, and moves the promise past them.
    fn release(&mut self, now: Time) -> Vec<(Time, T)> {
        let mut samples = Vec::new();
        while let Some((time, gap_from, sample)) = self.order.next(now, self.waited_until) {
            if let Some((from, (node, shortest))) = gap_from.zip(self.gaps.as_ref())
                && time.since(from) >= *shortest
            {
                notices::warn("gap", format_args!("`{node}` got nothing from {from} to {time}"));
            }
            self.promised = self.promised.max(time);
            samples.push((time, sample));
        }
        self.promised = self.promised.max(self.waited_until);
        samples
    }
}
