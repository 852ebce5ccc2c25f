use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use serde::ser::SerializeMap;

use super::Time;
use super::content::{Content, write_entries};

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
    /// `rate` is at least 1.
    pub fn new(time: Time, rate: u32, samples: impl Into<Arc<[f32]>>) -> Self {
        Self { time, rate: rate.max(1), samples: samples.into() }
    }

    #[doc(hidden)]
    pub fn time_of(&self, index: usize) -> Time {
        self.time + Duration::from_nanos(index as u64 * 1_000_000_000 / u64::from(self.rate))
    }

    #[doc(hidden)]
    pub fn end(&self) -> Time {
        self.time_of(self.samples.len())
    }

    /// The samples taken before `time` and the rest; `None` for a part that has none.
    #[doc(hidden)]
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

impl Content for Audio {
    const COLUMNS: &[&str] = &["time", "rate", "samples", "rms"];

    fn span(&self) -> Range<Time> {
        self.time..self.end()
    }

    fn bytes(&self) -> usize {
        size_of_val(&*self.samples)
    }

    fn write_fields<M: SerializeMap>(&self, map: &mut M) -> Result<(), M::Error> {
        let energy: f64 = self.samples.iter().map(|&sample| f64::from(sample).powi(2)).sum();
        let rms = (energy / self.samples.len() as f64).sqrt();
        write_entries!(map, "time": self.time, "rate": self.rate, "samples": self.samples.len(), "rms": rms)
    }
}
