use std::sync::Arc;
use std::time::Duration;

use super::Time;

/// A stretch of mono sound with no gaps.
#[derive(Debug, Clone, PartialEq)]
pub struct Audio {
    /// When the first sample was taken.
    pub time: Time,
    /// Samples a second.
    pub rate: u32,
    /// From -1 to 1.
    pub samples: Arc<[f32]>,
}

impl Audio {
    pub fn time_of(&self, index: usize) -> Time {
        self.time + Duration::from_nanos(index as u64 * 1_000_000_000 / u64::from(self.rate))
    }

    pub fn end(&self) -> Time {
        self.time_of(self.samples.len())
    }

    /// The samples taken before `time` and the rest; `None` for a part that has none.
    pub fn split(self, time: Time) -> (Option<Self>, Option<Self>) {
        let before = (time.since(self.time).as_nanos() * u128::from(self.rate)).div_ceil(1_000_000_000);
        if before == 0 {
            return (None, Some(self));
        }
        if before >= self.samples.len() as u128 {
            return (Some(self), None);
        }
        let (head, tail) = self.samples.split_at(before as usize);
        let part = |time, samples: &[f32]| Self { time, rate: self.rate, samples: samples.into() };
        (Some(part(self.time, head)), Some(part(self.time_of(head.len()), tail)))
    }
}
