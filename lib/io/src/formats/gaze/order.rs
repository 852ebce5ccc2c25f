//! Puts a device's samples in time order, in bounded memory, and drops those whose timestamps are wrong.

use std::collections::VecDeque;
use std::time::Duration;

use scanpath_engine::clock::judge::{Judge, Rules, Verdict};
use scanpath_engine::data::Time;
use scanpath_engine::error::Result;
use scanpath_engine::notices;

use super::{Sample, Samples};
use crate::formats::Tally;

/// Bounds the memory when the clock stands still.
const MOST_HELD: usize = 10_000;

/// A kind of sample that can be put in order.
pub trait Timed: Send {
    /// The tally's names for samples that go back in time, and for those that are far from the others.
    const DROPPED: [&'static str; 2];

    fn time(&self) -> Time;

    fn at(self, time: Time) -> Self;
}

impl Timed for Sample {
    const DROPPED: [&'static str; 2] =
        ["gaze samples that went back in time", "gaze samples whose time stamp jumps ahead of the others"];

    fn time(&self) -> Time {
        self.time
    }

    fn at(self, time: Time) -> Self {
        Self { time, ..self }
    }
}

/// Reads `samples` for as long as `tally` wants the events among them. Events that follow a reset of the clock
/// are moved as the samples are.
pub fn read_events(samples: &mut dyn Samples, tally: &mut Tally) -> Result<()> {
    let mut judge = Judge::new("", Rules::SAMPLES);
    let mut moved = 0;
    let mut shift = Time::ZERO;
    // The node that reads the samples tells of a reset.
    notices::quietly(|| {
        loop {
            let seen = |tally: &Tally| (tally.collected.len(), tally.found.is_some());
            let next = || Ok(samples.next(tally)?.map(|sample| (sample.time, (sample.time, seen(tally)))));
            let judged = judge.next(next)?;
            let earlier_shift = shift;
            let (time, (collected, is_found)) = match judged {
                Some((time, (stamp, seen), _)) => {
                    shift = time.counted_from(stamp);
                    (time, seen)
                }
                None => (Time::ZERO, seen(tally)),
            };
            // An event just before the first sample on the new clock may be on either.
            let placed = |event: Time| {
                std::cmp::min_by_key(event.after(earlier_shift), event.after(shift), |placed| {
                    placed.distance(time)
                })
            };
            for event in &mut tally.collected[std::mem::replace(&mut moved, collected)..collected] {
                let length = event.end.since(event.start);
                event.start = placed(event.start);
                event.end = event.start + length;
            }
            if is_found || judged.is_none() {
                tally.found = tally.found.map(placed);
                return Ok(());
            }
        }
    })
}

pub struct InOrder<T = Sample> {
    name: String,
    source: Box<dyn Samples<T>>,
    judge: Judge<T>,
    sorted: VecDeque<T>,
    /// The time of the sample that was given out last.
    given: Time,
    reordered: u64,
}

impl<T: Timed> InOrder<T> {
    /// `name` identifies the stream in warnings.
    pub fn new(name: String, source: Box<dyn Samples<T>>) -> Self {
        Self::by(Rules::SAMPLES, name, source)
    }

    pub fn by(rules: Rules, name: String, source: Box<dyn Samples<T>>) -> Self {
        let judge = Judge::new(&name, rules);
        Self { name, source, judge, sorted: VecDeque::new(), given: Time::MIN, reordered: 0 }
    }

    /// The usual interval between samples. It is known once a sample has been read, unless there are very
    /// few.
    pub fn usual_step(&self) -> Option<Duration> {
        self.judge.usual_step()
    }

    /// Whether no sample can come any more that belongs before the first.
    fn is_first_settled(&self) -> bool {
        let span = self.sorted.front().zip(self.sorted.back());
        self.sorted.len() >= MOST_HELD
            || span.is_some_and(|(first, last)| first.time() < last.time() - Rules::SAMPLES.tolerance)
    }

    fn insert(&mut self, sample: T) {
        if self.sorted.back().is_none_or(|last| last.time() <= sample.time()) {
            return self.sorted.push_back(sample);
        }
        let place = self.sorted.iter().rposition(|held| held.time() <= sample.time()).map_or(0, |at| at + 1);
        self.reordered += 1;
        self.sorted.insert(place, sample);
    }
}

impl<T: Timed> Samples<T> for InOrder<T> {
    fn next(&mut self, tally: &mut Tally) -> Result<Option<T>> {
        while !self.is_first_settled() {
            match self.judge.next(|| Ok(self.source.next(tally)?.map(|sample| (sample.time(), sample)))) {
                Ok(Some((time, sample, verdict))) => {
                    let verdict = if verdict == Verdict::Kept && time < self.given {
                        Verdict::WentBack
                    } else {
                        verdict
                    };
                    if tally.keeps(verdict, T::DROPPED) {
                        self.insert(sample.at(time));
                    }
                }
                // The judge reports the end or the error again, once the samples before it have been given
                // out.
                _ if !self.sorted.is_empty() => break,
                ending => {
                    if let count @ 1.. = std::mem::take(&mut self.reordered) {
                        let text = format!("{}: {count} samples were put back in order", self.name);
                        notices::note("reordered", text);
                    }
                    return ending.map(|_| None);
                }
            }
        }
        Ok(self.sorted.pop_front().inspect(|sample| self.given = sample.time()))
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
        let mut samples = InOrder::new("test".into(), Box::new(millis.into_iter()));
        let mut tally = Tally::default();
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
    fn reading_goes_on_after_a_stretch_of_stale_samples() {
        assert_eq!(
            ordered([steady(0, 2000), steady(0, 400), steady(2000, 3000)].concat()),
            (steady(0, 3000), 40)
        );
    }
}
