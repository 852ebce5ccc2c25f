//! Puts a device's samples in time order, in flat memory, whatever its clock did.

use std::collections::VecDeque;
use std::time::Duration;

use super::sample::{Sample, Samples};
use crate::data::Time;
use crate::error::{Error, Result};
use crate::formats::Tally;
use crate::notices;

/// A sample may be this far behind the newest and still be put in its place.
const TOLERANCE: Duration = Duration::from_millis(500);
/// How many samples it takes to tell a change of the clock from a stray stamp.
const LOOK_AHEAD: usize = 16;
/// Bounds the memory when the clock stands still.
const MOST_HELD: usize = 10_000;

/// A kind of sample that can be put in order.
pub trait Timed: Send {
    /// What the tally calls those that are dropped for being too late, and for being too early.
    const WENT_BACK: &'static str;
    const JUMPED_AHEAD: &'static str;

    fn time(&self) -> Time;
}

impl Timed for Sample {
    const WENT_BACK: &'static str = "gaze samples that went back in time";
    const JUMPED_AHEAD: &'static str = "gaze samples whose time stamp jumps ahead of the others";

    fn time(&self) -> Time {
        self.time
    }
}

pub struct InOrder<T = Sample> {
    name: String,
    source: Box<dyn Samples<T>>,
    /// Read, but not yet sorted or dropped.
    ahead: VecDeque<T>,
    /// How the source ended, which is reported once the samples before it are given out.
    ending: Option<Result<(), Error>>,
    sorted: VecDeque<T>,
    newest: Time,
    /// The times of the sample that was sorted or dropped last, and of the one given out last.
    previous: Time,
    given: Time,
    late_in_a_row: usize,
    reordered: u64,
}

impl<T: Timed> InOrder<T> {
    /// `name` says in a warning whose clock it is.
    pub fn new(name: String, source: Box<dyn Samples<T>>) -> Self {
        let (ahead, sorted) = Default::default();
        Self {
            name,
            source,
            ahead,
            ending: None,
            sorted,
            newest: Time::MIN,
            previous: Time::MIN,
            given: Time::MIN,
            late_in_a_row: 0,
            reordered: 0,
        }
    }

    fn sort_or_drop(&mut self, sample: T, tally: &mut Tally) {
        let time = sample.time();
        let jumped = time > std::mem::replace(&mut self.previous, time) + TOLERANCE;
        let floor = (self.newest - TOLERANCE).max(self.given);
        // A clock that was reset stays wrong even once it has crept past its old reading.
        if time < floor || (self.late_in_a_row >= LOOK_AHEAD && !jumped) {
            self.late_in_a_row += 1;
            if self.late_in_a_row == LOOK_AHEAD {
                notices::warn(
                    "clock-reset",
                    format_args!(
                        "{}: its clock goes back from {} to about {time}, as after a reset; \
                     what follows on that clock is left out, so split the file there",
                        self.name, self.newest
                    ),
                );
            }
            return tally.add("out-of-order", T::WENT_BACK);
        }
        if time > self.newest + TOLERANCE {
            let against =
                self.ahead.iter().filter(|next| (floor..time - TOLERANCE).contains(&next.time())).count();
            if 2 * against > self.ahead.len() {
                return tally.add("stray-time", T::JUMPED_AHEAD);
            }
        }
        self.late_in_a_row = 0;
        if time >= self.newest {
            self.newest = time;
            return self.sorted.push_back(sample);
        }
        self.reordered += 1;
        let place = self.sorted.iter().rposition(|held| held.time() <= time).map_or(0, |index| index + 1);
        self.sorted.insert(place, sample);
    }
}

impl<T: Timed> Samples<T> for InOrder<T> {
    fn next(&mut self, tally: &mut Tally) -> Result<Option<T>> {
        while self.sorted.len() < MOST_HELD
            && self.sorted.front().is_none_or(|first| first.time() >= self.newest - TOLERANCE)
        {
            while self.ending.is_none() && self.ahead.len() <= LOOK_AHEAD {
                match self.source.next(tally) {
                    Ok(Some(sample)) => self.ahead.push_back(sample),
                    ending => self.ending = Some(ending.map(drop)),
                }
            }
            let Some(sample) = self.ahead.pop_front() else { break };
            self.sort_or_drop(sample, tally);
        }
        match self.sorted.pop_front() {
            Some(sample) => {
                self.given = sample.time();
                Ok(Some(sample))
            }
            None => {
                if let count @ 1.. = std::mem::take(&mut self.reordered) {
                    notices::note(
                        "reordered",
                        format_args!("{}: {count} samples were put back in order", self.name),
                    );
                }
                self.ending.clone().transpose().map(|_| None)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Samples for std::vec::IntoIter<i64> {
        fn next(&mut self, _: &mut Tally) -> Result<Option<Sample>> {
            Ok(Iterator::next(self).map(|millis| Sample {
                time: Time::from_nanos(millis * 1_000_000),
                position: None,
                pupil: None,
            }))
        }
    }

    /// The milliseconds that come out, and how many were dropped.
    fn ordered(millis: Vec<i64>) -> (Vec<i64>, usize) {
        let (mut samples, mut tally) =
            (InOrder::new("test".into(), Box::new(millis.into_iter())), Tally::default());
        let times = std::iter::from_fn(|| samples.next(&mut tally).unwrap())
            .map(|sample| sample.time.nanos() / 1_000_000)
            .collect();
        (times, tally.dropped.values().sum())
    }

    fn steady(from: i64, to: i64) -> Vec<i64> {
        (from..to).step_by(10).collect()
    }

    #[test]
    fn a_small_step_back_is_put_in_its_place() {
        assert_eq!(ordered(vec![0, 20, 10, 30, 30, 25]), (vec![0, 10, 20, 25, 30, 30], 0));
    }

    #[test]
    fn one_stray_stamp_costs_only_its_own_sample() {
        for stray in [86_400_000, -5000] {
            assert_eq!(
                ordered([steady(0, 1000), vec![stray], steady(1000, 2000)].concat()),
                (steady(0, 2000), 1)
            );
        }
    }

    #[test]
    fn gaps_and_sparse_samples_are_kept() {
        let times = [steady(0, 300), vec![5000, 9000, 20_000], steady(60_000, 60_300)].concat();
        assert_eq!(ordered(times.clone()), (times, 0));
    }

    #[test]
    fn nothing_is_sorted_across_a_reset() {
        assert_eq!(ordered([steady(0, 2000), steady(0, 5000)].concat()), (steady(0, 2000), 500));
    }

    #[test]
    fn reading_goes_on_after_a_stretch_of_stale_samples() {
        assert_eq!(
            ordered([steady(0, 2000), steady(0, 400), steady(2000, 3000)].concat()),
            (steady(0, 3000), 40)
        );
    }
}
