//! The span, rate and gaps of a stream's times, in flat memory.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::data::Time;

/// A step of more than this many usual ones is a gap.
const GAP: f64 = 2.5;

#[derive(Default)]
pub struct Rhythm {
    pub count: u64,
    span: Option<(Time, Time)>,
    /// Steps that agree in their first 13 bits, each group with its count and sum in nanoseconds.
    steps: BTreeMap<u64, (u64, f64)>,
}

impl Rhythm {
    /// Takes times in order.
    pub fn see(&mut self, time: Time) {
        self.count += 1;
        let Some((first, last)) = self.span.replace((time, time)) else { return };
        self.span = Some((first, time));
        let step = time.since(last).as_nanos() as f64;
        let (count, sum) = self.steps.entry(step.to_bits() >> 40).or_default();
        (*count, *sum) = (*count + 1, *sum + step);
    }

    /// Of the steps that are not 0, in seconds.
    fn median(&self) -> Option<f64> {
        let groups = || self.steps.values().filter(|(_, sum)| *sum > 0.0);
        let total: u64 = groups().map(|(count, _)| count).sum();
        let at = |place: u64| {
            let mut passed = 0;
            groups()
                .find(|(count, _)| {
                    passed += count;
                    passed > place
                })
                .map(|(count, sum)| sum / *count as f64 / 1e9)
        };
        Some(at(total.checked_sub(1)? / 2)?.midpoint(at(total / 2)?))
    }

    pub fn describe(&self, kind: &str, name: &str, format: &str) -> Value {
        let median = self.median();
        let is_gap = |(count, sum): &&(u64, f64)| {
            median.is_some_and(|median| sum / *count as f64 / 1e9 > GAP * median)
        };
        let (gaps, steady): (Vec<_>, Vec<_>) = self.steps.values().partition(is_gap);
        let total = |groups: &[&(u64, f64)]| {
            groups.iter().fold((0, 0.0), |total, group| (total.0 + group.0, total.1 + group.1 / 1e9))
        };
        json!({
            "kind": kind,
            "name": name,
            "format": format,
            "samples": self.count,
            "start": self.span.map(|(first, _)| first.seconds()),
            "end": self.span.map(|(_, last)| last.seconds()),
            "duration": self.span.map_or(0.0, |(first, last)| last.since(first).as_secs_f64()),
            "rate": median.map(f64::recip),
            "mean_rate": median.map(|_| total(&steady).0 as f64 / total(&steady).1),
            "gaps": total(&gaps).0,
            "longest_gap": gaps.last().map(|(count, sum)| sum / *count as f64 / 1e9),
        })
    }
}

impl FromIterator<Time> for Rhythm {
    fn from_iter<I: IntoIterator<Item = Time>>(times: I) -> Self {
        let mut rhythm = Self::default();
        times.into_iter().for_each(|time| rhythm.see(time));
        rhythm
    }
}
