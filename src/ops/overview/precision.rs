//! The precision of gaze: the median, over fixations, of the root mean square of the steps between samples.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use scanpath_engine::data::{Gaze, Time};

/// Computes that median in one unit, in bounded memory.
#[derive(Default)]
pub struct MedianRms {
    squares: f64,
    steps: u32,
    /// How many fixations had each value, by the first 10 bits of its fraction.
    counts: BTreeMap<u64, u64>,
}

impl MedianRms {
    const IGNORED_BITS: u32 = 42;

    fn step(&mut self, length: f64) {
        self.squares += length * length;
        self.steps += 1;
    }

    fn end_fixation(&mut self) {
        if self.steps > 0 {
            let value = (self.squares / f64::from(self.steps)).sqrt();
            *self.counts.entry(value.to_bits() >> Self::IGNORED_BITS).or_default() += 1;
        }
        self.squares = 0.0;
        self.steps = 0;
    }

    pub fn finish(&mut self) -> Option<f64> {
        self.end_fixation();
        let sorted = || self.counts.iter().flat_map(|(&bits, &count)| (0..count).map(move |_| bits));
        let at = |place| sorted().nth(place).map(|bits| f64::from_bits(bits << Self::IGNORED_BITS));
        let total = self.counts.values().sum::<u64>() as usize;
        Some(at(total.checked_sub(1)? / 2)?.midpoint(at(total / 2)?))
    }
}

#[derive(Default)]
pub struct Precision {
    fixation: Option<RangeInclusive<Time>>,
    last: Option<Gaze>,
    pub pixels: MedianRms,
    pub degrees: MedianRms,
}

impl Precision {
    pub fn begin_fixation(&mut self, span: RangeInclusive<Time>) {
        self.pixels.end_fixation();
        self.degrees.end_fixation();
        self.fixation = Some(span);
    }

    pub fn see(&mut self, sample: Gaze) {
        let position = |sample: Gaze| {
            sample.position.filter(|_| self.fixation.iter().any(|span| span.contains(&sample.time)))
        };
        if let Some((from, to)) = self.last.and_then(position).zip(position(sample)) {
            self.pixels.step((to.x - from.x).hypot(to.y - from.y));
            if let Some(viewing) = sample.viewing {
                self.degrees.step(viewing.degrees(from, to));
            }
        }
        self.last = Some(sample);
    }
}
