//! The trials of a log that repeats its header, and may start its clock anew, for each.

use scanpath_engine::data::Time;

#[derive(Default)]
pub struct Trials {
    /// The trial to read, counted from 1. `None` means all of them.
    pub wanted: Option<u32>,
    current: u32,
    /// What is added to the current trial's times.
    shift: Time,
    /// The times of the last sample, and of the one before it.
    last: Option<(Time, Time)>,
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
            && let Some(next) = self.next_time()
            && self.last.is_some_and(|(last, _)| time.after(self.shift) < last)
        {
            self.shift = next.counted_from(time);
            self.moved += 1;
        }
        let time = if self.moved == 0 { time } else { time.after(self.shift) };
        self.last = Some((time, self.last.map_or(time, |(last, _)| last)));
        time
    }

    /// The time of a message in `trial`. It may come before that trial's first sample, but is never put in
    /// the trial before.
    pub fn place_message(&self, trial: u32, time: Time) -> Time {
        let placed = time.after(self.shift);
        self.next_time().filter(|_| trial != self.current).map_or(placed, |next| placed.max(next))
    }

    fn next_time(&self) -> Option<Time> {
        self.last.map(|(last, before)| last + last.since(before))
    }
}
