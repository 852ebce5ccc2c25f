//! A tracker's usual time between samples, which for a webcam's gaze can be longer than the filter's limits.

use std::time::Duration;

use scanpath_engine::data::Time;

/// The rate is told by this many of the first samples, or by those that come within this time.
const SAMPLES: usize = 10;
const WITHIN: Duration = Duration::from_secs(2);
/// Gaze that is sparser than this has no fixations to find.
const SLOWEST_STEP: Duration = Duration::from_millis(200);

#[derive(Default)]
pub struct Rate {
    first_times: Vec<Time>,
    step: Duration,
}

impl Rate {
    pub fn see(&mut self, time: Time) {
        if !self.is_known(time) {
            self.first_times.push(time);
            let mut steps = Vec::from_iter(self.first_times.windows(2).map(|pair| pair[1].since(pair[0])));
            steps.sort_unstable();
            self.step = steps.get(steps.len() / 2).copied().unwrap_or_default().min(SLOWEST_STEP);
        }
    }

    /// Whether no sample from `bound` on can change [`Self::step`].
    pub fn is_known(&self, bound: Time) -> bool {
        self.first_times.len() == SAMPLES
            || self.first_times.first().is_some_and(|&first| bound > first + WITHIN)
    }

    pub fn step(&self) -> Duration {
        self.step
    }
}
