//! Decides how long a live sample waits. Once it is sent on, any earlier one is too late, so it waits if
//! there is a sign that one may still come: a hole before it, or recent disorder. Otherwise it does not wait.

use std::collections::VecDeque;
use std::time::Duration;

use scanpath_engine::data::Time;

/// The usual interval between samples is the median of this many.
const STEPS: usize = 9;
/// An interval of over `HOLE` usual ones is missing a sample, and one of over `GAP` is a gap.
const HOLE: f64 = 1.75;
const GAP: u32 = 5;
/// A hole is waited for during three usual steps, but no longer than this.
const LONGEST_HOLE_WAIT: Duration = Duration::from_millis(100);
/// How long disorder is remembered.
const MEMORY: Duration = Duration::from_secs(20);
/// A timestamp whose lead over its arrival grows by this much from one sample to the next may be a fault.
const LEAP: Duration = Duration::from_millis(50);
/// A shared clock that was set by a slow sample puts all others ahead, by up to this.
const TRUSTED_LEAD: Duration = Duration::from_secs(1);

/// The timing of one sample, on the recording clock.
pub struct Sample {
    pub time: Time,
    /// The same without the stream's `offset`.
    pub taken: Time,
    pub arrival: Time,
    pub may_be_overtaken: bool,
    /// Whether its clock is one that several streams share.
    pub is_shared: bool,
}

pub struct Order<T> {
    /// The waiting samples in time order, each with the time when it may be sent on.
    held: VecDeque<(Sample, Time, T)>,
    longest_wait: Duration,
    /// How far out of order this device is known to send samples.
    pub known_disorder: Duration,
    /// The disorder to allow for, from what has been observed, and when it was last observed.
    disorder: (Duration, Time),
    last_lead: Duration,
    last_time: Option<Time>,
    steps: VecDeque<Duration>,
}

impl<T> Order<T> {
    pub fn new(longest_wait: Duration) -> Self {
        Self {
            held: VecDeque::new(),
            longest_wait,
            known_disorder: Duration::ZERO,
            disorder: (Duration::ZERO, Time::ZERO),
            last_lead: Duration::ZERO,
            last_time: None,
            steps: VecDeque::new(),
        }
    }

    pub fn len(&self) -> usize {
        self.held.len()
    }

    /// Records that a sample arrived after one whose time is this much `later`.
    pub fn learn_of_disorder(&mut self, later: Duration, now: Time) {
        self.disorder = (self.disorder.0.max(2 * later).min(self.longest_wait), now);
    }

    pub fn hold(&mut self, sample: Sample, value: T) {
        let Sample { time, taken, arrival, .. } = sample;
        if arrival > self.disorder.1 + MEMORY {
            self.disorder.0 = Duration::ZERO;
        }
        let place = self.held.partition_point(|(other, ..)| other.time <= time);
        // A sample that is still waiting for its own time has overtaken nothing.
        if let Some((later, ..)) = self.held.get(place).filter(|(later, ..)| later.taken <= arrival) {
            self.learn_of_disorder(later.time.since(time), arrival);
        }
        let lead = taken.since(arrival);
        let previous_lead = std::mem::replace(&mut self.last_lead, lead);
        let due = if lead > previous_lead + LEAP {
            taken + 2 * LEAP
        } else if sample.is_shared && lead <= TRUSTED_LEAD {
            arrival
        } else {
            arrival.max(taken)
        };
        let disorder =
            if sample.may_be_overtaken { self.disorder.0.max(self.known_disorder) } else { Duration::ZERO };
        self.held.insert(place, (sample, due + disorder, value));
    }

    fn usual_step(&self) -> Option<Duration> {
        let mut steps = [Duration::MAX; STEPS];
        steps.iter_mut().zip(&self.steps).for_each(|(place, step)| *place = *step);
        steps.sort_unstable();
        (!self.steps.is_empty()).then(|| steps[self.steps.len() / 2])
    }

    /// Takes the next sample that may be sent on, with its time and the start of any gap before it. A sample
    /// from before `overdue` waits no longer.
    pub fn next(&mut self, now: Time, overdue: Time) -> Option<(Time, Option<Time>, T)> {
        let (sample, due, _) = self.held.front()?;
        let step = self.last_time.map(|last| sample.time.since(last));
        let usual = self.usual_step();
        let hole_wait = match step.zip(usual) {
            _ if !sample.may_be_overtaken => Duration::ZERO,
            Some((step, usual)) if step <= usual.mul_f64(HOLE) => Duration::ZERO,
            Some((_, usual)) => (3 * usual).min(LONGEST_HOLE_WAIT),
            // The stream's rate is not known yet.
            None => LONGEST_HOLE_WAIT / 2,
        };
        if sample.time >= overdue && now < (*due).max(sample.arrival + hole_wait) {
            return None;
        }
        let (Sample { time, .. }, _, value) = self.held.pop_front()?;
        let gap_from =
            self.last_time.filter(|_| step.zip(usual).is_some_and(|(step, usual)| step > GAP * usual));
        self.last_time = self.last_time.max(Some(time));
        self.steps.extend(step);
        self.steps.drain(..self.steps.len().saturating_sub(STEPS));
        Some((time, gap_from, value))
    }
}
