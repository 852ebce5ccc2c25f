//! The trials of a log that repeats its header, and may start its clock anew, for each.

use std::time::Duration;

use crate::data::Time;

#[derive(Default)]
pub struct Trials {
    /// The one that is wanted, from 1. Without it, all are.
    pub wanted: Option<u32>,
    current: u32,
    /// What is added to the current trial's times.
    shift: Time,
    /// The last sample's time, and the step to it.
    last: Option<(Time, Duration)>,
    /// How many trials have been moved.
    pub moved: u32,
}

impl Trials {
    pub fn new(wanted: Option<u32>) -> Self {
        Self { wanted, ..Self::default() }
    }

    /// The time of a sample in `trial`. A trial that would begin before the end of the last is put after it.
    pub fn place_sample(&mut self, trial: u32, time: Time) -> Time {
        if std::mem::replace(&mut self.current, trial) != trial
            && let Some((last, step)) = self.last.filter(|(last, _)| time.after(self.shift) < *last)
        {
            (self.shift, self.moved) = ((last + step).counted_from(time), self.moved + 1);
        }
        let time = self.place_message(trial, time);
        self.last = Some((time, self.last.map_or(Duration::ZERO, |(last, _)| time.since(last))));
        time
    }

    /// A message may come before the first sample of its trial, and is then never put in the one before.
    pub fn place_message(&self, trial: u32, time: Time) -> Time {
        let placed = time.after(self.shift);
        self.last.filter(|_| trial != self.current).map_or(placed, |(last, step)| placed.max(last + step))
    }
}
