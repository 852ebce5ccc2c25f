//! Holds sources to a multiple of real time.

use std::time::Duration;

use tokio::time::Instant;

use crate::data::Time;

#[derive(Clone, Copy)]
pub struct Pace {
    speed: Option<f64>,
    start: Instant,
}

impl Pace {
    /// Makes now the recording clock's 0.
    pub fn start(speed: Option<f64>) -> Self {
        Self { speed, start: Instant::now() }
    }

    /// How long a message at `time` must still wait, if at all.
    pub fn due(&self, time: Time) -> Option<Duration> {
        let seconds = time.since(Time::ZERO).as_secs_f64() / self.speed?;
        let after_start = Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX);
        after_start.checked_sub(self.start.elapsed())
    }
}
