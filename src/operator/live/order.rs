//! Decides how long a live sample waits. Once it has gone on, any earlier one is too late, so it waits if
//! there is a sign that one may still come: a hole before it, or disorder of late. Otherwise it waits not at
//! all.

use std::collections::VecDeque;
use std::time::Duration;

use scanpath_engine::data::Time;

/// How many steps the usual one is the median of.
const STEPS: usize = 9;
/// A step of this many usual ones has a hole in it, and one of the second a gap.
const HOLE: f64 = 1.75;
const GAP: u32 = 5;
/// A hole is waited for during three usual steps, but no longer than this.
const LONGEST_HOLE_WAIT: Duration = Duration::from_millis(100);
/// How long disorder is remembered.
const MEMORY: Duration = Duration::from_secs(20);
/// A stamp that is this much further ahead of its arrival than the one before may be a fault.
const LEAP: Duration = Duration::from_millis(50);
/// A shared clock that was set by a slow sample puts all others ahead, by up to this.
const TRUSTED_LEAD: Duration = Duration::from_secs(1);

/// Its times are on the recording clock.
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
    /// In order, each with when it may go on.
    held: VecDeque<(Sample, Time, T)>,
    longest_wait: Duration,
    /// What the device is known for.
    pub known_disorder: Duration,
    /// What has been seen, and when last.
    disorder: (Duration, Time),
    last_lead: Duration,
    last_time: Option<Time>,
    steps: VecDeque<Duration>,
}

impl<T> Order<T> {
    pub fn new(longest_wait: Duration) -> Self {
        Self {
            held: Default::default(),
            longest_wait,
            known_disorder: Default::default(),
            disorder: Default::default(),
            last_lead: Default::default(),
            last_time: Default::default(),
            steps: Default::default(),
        }
    }

    pub fn len(&self) -> usize {
        self.held.len()
    }

    /// A sample has come after one that is this much `later`.
    pub fn learn_of_disorder(&mut self, later: Duration, now: Time) {
        self.disorder = (self.disorder.0.max(2 * later).min(self.longest_wait), now);
    }

    pub fn hold(&mut self, sample: Sample, value: T) {
        let Sample { time, taken, arrival, .. } = sample;
        if arrival > self.disorder.1 + MEMORY {
            self.disorder.0 = Duration::ZERO;
        }
        let place = self.held.partition_point(|(other, ..)| other.time <= time);
        // One that is waiting for its time has overtaken nothing.
        if let Some((later, ..)) = self.held.get(place).filter(|(later, ..)| later.taken <= arrival) {
            self.learn_of_disorder(later.time.since(time), arrival);
        }
        let lead = taken.since(arrival);
        let due = match () {
            () if lead > std::mem::replace(&mut self.last_lead, lead) + LEAP => taken + 2 * LEAP,
            () if sample.is_shared && lead <= TRUSTED_LEAD => arrival,
            () => arrival.max(taken),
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

    /// The next sample that may go on, with its time and with where the gap before it began. All before
    /// `overdue` must.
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
