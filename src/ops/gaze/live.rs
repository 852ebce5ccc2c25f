//! Live gaze: each sample is held until the run has waited long enough for any before it.

use std::collections::VecDeque;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant, SystemTime};

use super::Placement;
use super::inbox::Batch;
use super::lines::Parser;
use crate::config::{FromValue, Shape, Value, choice};
use crate::data::Time;
use crate::engine::{Flow, Output, Source};
use crate::error::Result;
use crate::formats::Tally;
use crate::formats::clock::Timing;
use crate::formats::gaze::Sample;
use crate::media::{Pulled, Subscription};
use crate::ops::live::Start;
use crate::ops::source::count_drops;

const POLL: Duration = Duration::from_millis(10);
/// Samples that may wait for their time, or for the first frame.
const MOST_HELD: usize = 100_000;
/// A stamp further ahead of the run than this is taken for a fault.
const FURTHEST_AHEAD: Duration = Duration::from_secs(60);
/// A sender's clock is judged by the quickest of its samples in this much time, which follows any drift.
const MEMORY: Duration = Duration::from_secs(20);
/// A sender's clock that seems to jump by more than this, in this many samples running, has been reset.
const JUMP: (Duration, usize) = (Duration::from_secs(5), 10);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SenderClock {
    Own,
    Unix,
    Recording,
}

impl SenderClock {
    const OPTIONS: &[(&str, Self)] =
        &[("own", Self::Own), ("unix", Self::Unix), ("recording", Self::Recording)];
}

impl FromValue for SenderClock {
    fn shape() -> Shape {
        Shape::choice(Self::OPTIONS)
    }

    fn from_value(value: &Value) -> Result<Self, String> {
        choice(value, Self::OPTIONS)
    }
}

/// Works out what to add to a sender's stamps. Delays only ever add to arrival less stamp, so the least is the truest.
#[derive(Default)]
struct Lag {
    /// Arrivals with their lags, both rising.
    least: VecDeque<(Time, Time)>,
    strays: usize,
}

impl Lag {
    fn see(&mut self, stamp: Time, arrival: Time) -> Time {
        let lag = arrival.counted_from(stamp);
        if let Some(&(_, known)) = self.least.front().filter(|(_, known)| lag.distance(*known) > JUMP.0) {
            self.strays += 1;
            if self.strays < JUMP.1 {
                return stamp.after(known);
            }
            self.least.clear();
        }
        self.strays = 0;
        while self.least.pop_back_if(|(_, other)| *other >= lag).is_some() {}
        while self.least.pop_front_if(|(seen, _)| *seen < arrival - MEMORY).is_some() {}
        self.least.push_back((arrival, lag));
        stamp.after(self.least[0].1)
    }
}

type Stamp = (Time, SenderClock);

pub enum Arrivals {
    Text(Subscription, Parser, SenderClock),
    Pushed(Receiver<Batch>),
}

impl Arrivals {
    fn pull(&mut self, tally: &mut Tally, out: &mut Output) -> Result<Pulled<Batch>> {
        let (subscription, parser, clock) = match self {
            Self::Pushed(inbox) => return Ok(inbox.recv_timeout(POLL).map_or(Pulled::Idle, Pulled::Item)),
            Self::Text(subscription, parser, clock) => (subscription, parser, *clock),
        };
        let (pulled, overflow) = subscription.pull()?;
        out.count_dropped(overflow, "pieces of gaze text that the graph was too slow for");
        Ok(match pulled {
            Pulled::Item(piece) => {
                Pulled::Item(Batch { at: piece.at, clock, samples: parser.read(&piece.text(), tally) })
            }
            Pulled::Idle => Pulled::Idle,
            Pulled::End => Pulled::End,
        })
    }
}

pub struct Live {
    arrivals: Arrivals,
    placement: Placement,
    start: Start,
    wait: Duration,
    offset: Time,
    lag: Lag,
    /// With their own times and when they came, until the recording clock has started.
    arrived: VecDeque<(Option<Stamp>, Instant, Sample)>,
    /// On the recording clock, and in order.
    held: VecDeque<Sample>,
    promised: Time,
    tally: Tally,
}

impl Live {
    pub fn new(
        arrivals: Arrivals,
        placement: Placement,
        start: Start,
        wait: Duration,
        timing: &Timing,
    ) -> Self {
        let (lag, arrived, held, tally) = Default::default();
        Self {
            arrivals,
            placement,
            start,
            wait,
            offset: timing.live_offset(),
            lag,
            arrived,
            held,
            promised: Time::MIN,
            tally,
        }
    }

    fn hold(&mut self, own: Option<Stamp>, at: Instant, sample: Sample) {
        let arrival = self.start.time_of(at).expect("the clock has started");
        let time = match own {
            None => arrival,
            Some((stamp, SenderClock::Own)) => self.lag.see(stamp, arrival),
            Some((stamp, SenderClock::Recording)) => stamp,
            Some((stamp, SenderClock::Unix)) => {
                let unix_now = Time::ZERO + SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
                stamp.counted_from(unix_now).after(self.start.now().unwrap_or(arrival))
            }
        }
        .after(self.offset);
        if time < self.promised {
            self.tally.add("gaze samples that came too late");
        } else if time > arrival + FURTHEST_AHEAD || self.held.len() >= MOST_HELD {
            self.tally.add("gaze samples stamped too far ahead of the run");
        } else {
            self.held
                .insert(self.held.partition_point(|other| other.time <= time), Sample { time, ..sample });
        }
    }
}

impl Source for Live {
    fn next(&mut self, out: &mut Output) -> Result<Flow> {
        let pulled = self.arrivals.pull(&mut self.tally, out)?;
        // What is still queued came before now, so the run is only as far as the piece in hand.
        let mut reached = Instant::now();
        if let Pulled::Item(arrival) = &pulled {
            reached = arrival.at;
            for &(own, sample) in &arrival.samples {
                self.start.first_sample(arrival.at);
                self.arrived.push_back((own.zip(Some(arrival.clock)), arrival.at, sample));
            }
        }
        out.count_dropped(
            self.arrived.drain(..self.arrived.len().saturating_sub(MOST_HELD)).count(),
            "gaze samples that came long before the first frame",
        );
        let has_ended = matches!(pulled, Pulled::End) || self.start.is_over(self.promised);
        if let Some(reached) = self.start.time_of(reached).filter(|_| self.placement.is_ready()) {
            while let Some((own, at, sample)) = self.arrived.pop_front() {
                self.hold(own, at, sample);
            }
            self.promised = if has_ended { Time::MAX } else { self.promised.max(reached - self.wait) };
            while let Some(sample) = self.held.pop_front_if(|sample| sample.time < self.promised) {
                out.emit(self.placement.place(sample, sample.time));
            }
            out.advance(self.promised);
        }
        count_drops(&mut self.tally, out);
        Ok(if has_ended { Flow::Ended } else { Flow::More })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn millis(millis: i64) -> Time {
        Time::from_nanos(millis * 1_000_000)
    }

    #[test]
    fn delays_and_stray_stamps_do_not_move_the_clock_but_a_reset_does() {
        let mut lag = Lag::default();
        assert_eq!(lag.see(millis(9000), millis(0)), millis(0));
        assert_eq!(lag.see(millis(9010), millis(400)), millis(10));
        lag.see(millis(99_999_999), millis(410));
        assert_eq!(lag.see(millis(9420), millis(425)), millis(420));
        let after_reset: Vec<Time> = (0..20).map(|step| lag.see(millis(step), millis(1000 + step))).collect();
        assert_eq!(after_reset[19], millis(1019));
    }

    #[test]
    fn drift_is_followed() {
        let mut lag = Lag::default();
        let mapped = (0..3600)
            .map(|second| lag.see(Time::from_nanos(second * 999_800_000), millis(second * 1000)))
            .last();
        assert!(millis(3_599_000).since(mapped.unwrap()) <= Duration::from_millis(5));
    }
}
