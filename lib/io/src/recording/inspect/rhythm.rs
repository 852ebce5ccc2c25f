//! The span, rate and gaps of a stream's times, in bounded memory.

use std::collections::BTreeMap;

use scanpath_engine::data::Time;
use serde_json::{Value, json};

/// A step of more than this many usual ones is a gap.
const GAP: f64 = 2.5;

/// The count of some steps, and their sum in nanoseconds.
type Steps = (u64, f64);

#[derive(Default)]
pub struct Rhythm {
    pub count: u64,
    span: Option<(Time, Time)>,
    /// A histogram of the steps between times. Steps that agree in their 13 leading bits share a bin.
    steps: BTreeMap<u64, Steps>,
}

impl Rhythm {
    /// Takes times in order.
    pub fn see(&mut self, time: Time) {
        self.count += 1;
        let Some((first, last)) = self.span.replace((time, time)) else { return };
        self.span = Some((first, time));
        let step = time.since(last).as_nanos() as f64;
        let (count, sum) = self.steps.entry(step.to_bits() >> 40).or_default();
        *count += 1;
        *sum += step;
    }

    /// The median of the steps that are not 0, in seconds.
    pub fn median(&self) -> Option<f64> {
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

    /// The groups of steps that are gaps, and the others.
    fn split(&self) -> (Vec<Steps>, Vec<Steps>) {
        let median = self.median();
        let is_gap =
            |(count, sum): &Steps| median.is_some_and(|median| sum / *count as f64 / 1e9 > GAP * median);
        self.steps.values().copied().partition(is_gap)
    }

    /// How many gaps there are, and the longest in seconds.
    pub fn gaps(&self) -> (u64, Option<f64>) {
        let (gaps, _) = self.split();
        (gaps.iter().map(|(count, _)| count).sum(), gaps.last().map(|(count, sum)| sum / *count as f64 / 1e9))
    }

    /// Replaces the gaps in what [`Self::describe`] gave for another rhythm.
    pub fn put_gaps(&self, described: &mut Value) {
        let (gaps, longest) = self.gaps();
        described["gaps"] = json!(gaps);
        described["longest_gap"] = json!(longest);
    }

    pub fn describe(&self, kind: &str, name: &str, format: &str) -> Value {
        let median = self.median();
        let (gaps, longest_gap) = self.gaps();
        let (_, steady) = self.split();
        let (steps, seconds) =
            steady.iter().fold((0, 0.0), |total, group| (total.0 + group.0, total.1 + group.1 / 1e9));
        json!({
            "kind": kind,
            "name": name,
            "format": format,
            "samples": self.count,
            "start": self.span.map(|(first, _)| first.seconds()),
            "end": self.span.map(|(_, last)| last.seconds()),
            "duration": self.span.map_or(0.0, |(first, last)| last.since(first).as_secs_f64()),
            "rate": median.map(f64::recip),
            "mean_rate": median.map(|_| steps as f64 / seconds),
            "gaps": gaps,
            "longest_gap": longest_gap,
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
