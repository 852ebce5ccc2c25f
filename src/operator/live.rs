//! Puts any live stream on the recording clock, and keeps its bound moving while it is silent.

use std::collections::VecDeque;
use std::time::{Duration, Instant, SystemTime};

use tokio_stream::{Stream, StreamExt};

use super::clock::Clock;
use crate::config::Keys;
use crate::data::Time;
use crate::engine::Output;
use crate::error::Result;
use crate::formats::judge::LiveJudge;

/// A silent stream's bound follows the clock in steps of this length.
const BOUND_STEP: Duration = Duration::from_millis(10);
/// Samples that may wait for their time, or for the first frame.
const MOST_HELD: usize = 100_000;
/// A stamp further ahead of the run than this is taken for a fault.
const FURTHEST_AHEAD: Duration = Duration::from_secs(60);

/// What a sender's stamps count from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum SenderClock {
    /// Any moment, which is worked out from when samples arrive.
    Own,
    /// 1970, by this machine's clock.
    Unix,
    /// The recording clock's 0.
    Recording,
}

impl SenderClock {
    /// Reads the key `clock`.
    pub(crate) fn read(keys: &mut Keys) -> Self {
        keys.choice(
            "clock",
            &[("own", Self::Own), ("unix", Self::Unix), ("recording", Self::Recording)],
            "For a live stream, what its times count from: `own` (any moment; worked out from when samples \
             arrive), `unix` (1970, by this machine's clock) or `recording` (the first frame).",
        )
    }
}

pub fn read_wait(keys: &mut Keys) -> Duration {
    let about = "For a live stream: how long the run waits for it, up to 30s. What comes later is counted \
                 and dropped.";
    keys.duration_up_to(30, "wait", "500ms", about)
}

/// Samples that arrived together.
#[non_exhaustive]
pub struct Batch<T> {
    /// When they arrived.
    pub at: Instant,
    /// What their stamps count from.
    pub clock: SenderClock,
    /// Each with its stamp. One with none is stamped with its arrival.
    pub samples: Vec<(Option<Time>, T)>,
    /// For counting what was lost on the way.
    pub counts: Output,
}

impl<T> Batch<T> {
    /// Samples that arrive now.
    pub fn new(clock: SenderClock, samples: Vec<(Option<Time>, T)>) -> Self {
        Self { at: Instant::now(), clock, samples, counts: Output::default() }
    }
}

/// One step of a live stream.
#[non_exhaustive]
pub struct Placed<T> {
    /// In order, each with its time on the recording clock.
    pub samples: Vec<(Time, T)>,
    /// Nothing earlier will follow. It is [`Time::MAX`] in the last step.
    pub bound: Time,
    /// It has the step's counts. Emit the samples into it, and advance it to the bound.
    pub out: Output,
}

/// What the summary calls the samples that a live stream loses.
#[derive(Clone, Copy)]
pub struct Losses {
    pub late: &'static str,
    pub ahead: &'static str,
    pub before_start: &'static str,
}

/// Turns arrivals into samples in time order. Each is held until the run has waited for any before it.
pub struct LiveStream<T> {
    clock: Clock,
    wait: Duration,
    pub(crate) offset: Time,
    pub(crate) losses: Losses,
    /// Whether samples come in order and are passed on at once. The caller then drops those that are late.
    pub(crate) is_in_order: bool,
    judge: LiveJudge,
    /// Until the clock has started.
    arrived: VecDeque<(Instant, SenderClock, Option<Time>, T)>,
    held: VecDeque<(Time, T)>,
    promised: Time,
}

impl<T: Send> LiveStream<T> {
    /// What comes over `wait` after its time is counted and dropped.
    pub fn new(clock: &Clock, wait: Duration) -> Self {
        let losses = Losses {
            late: "messages that came too late",
            ahead: "messages stamped too far ahead of the run",
            before_start: "messages that came before the first frame",
        };
        let (offset, judge, arrived, held) = Default::default();
        Self {
            clock: clock.clone(),
            wait,
            offset,
            losses,
            is_in_order: false,
            judge,
            arrived,
            held,
            promised: Time::MIN,
        }
    }

    /// It ends with `batches`, or else with the run's last camera.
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
                    None => yield Ok(self.step(None, true)),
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
        let (mut reached, mut out) = (Instant::now(), Output::default());
        if let Some(Batch { at, clock, samples, counts }) = batch {
            (reached, out) = (at, counts);
            if !samples.is_empty() {
                self.clock.note_arrival(at);
            }
            self.arrived.extend(samples.into_iter().map(|(stamp, sample)| (at, clock, stamp, sample)));
        }
        match self.clock.time_of(reached) {
            Some(reached) => {
                while let Some((at, clock, stamp, sample)) = self.arrived.pop_front() {
                    self.hold(at, stamp.map(|stamp| (stamp, clock)), sample, &mut out);
                }
                self.promised = self.promised.max(reached - self.wait);
            }
            None => {
                let room = if self.is_in_order || has_ended { 0 } else { MOST_HELD };
                let excess = self.arrived.drain(..self.arrived.len().saturating_sub(room)).count();
                out.count_dropped(excess, "no-frame", self.losses.before_start);
            }
        }
        let latest = self.held.back().filter(|_| self.is_in_order).map_or(self.promised, |(time, _)| *time);
        if has_ended || self.clock.is_over(latest) {
            self.promised = Time::MAX;
        }
        let ready = self.held.partition_point(|(time, _)| self.is_in_order || *time < self.promised);
        Placed { samples: self.held.drain(..ready).collect(), bound: self.promised, out }
    }

    fn hold(&mut self, at: Instant, stamp: Option<(Time, SenderClock)>, sample: T, out: &mut Output) {
        let arrival = self.clock.time_of(at).expect("the clock has started");
        let time = match stamp {
            None => arrival,
            Some((stamp, SenderClock::Own)) => self.judge.place(stamp, arrival),
            Some((stamp, SenderClock::Recording)) => stamp,
            Some((stamp, SenderClock::Unix)) => {
                let unix_now = Time::ZERO + SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
                stamp.counted_from(unix_now).after(self.clock.now().unwrap_or(arrival))
            }
        }
        .after(self.offset);
        if self.is_in_order {
            self.held.push_back((time, sample));
        } else if time < self.promised {
            out.count_dropped(1, "late", self.losses.late);
        } else if time > arrival + FURTHEST_AHEAD || self.held.len() >= MOST_HELD {
            out.count_dropped(1, "stray-time", self.losses.ahead);
        } else {
            self.held.insert(self.held.partition_point(|(other, _)| *other <= time), (time, sample));
        }
    }
}
