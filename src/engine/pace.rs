//! Holds sources to a multiple of real time.

use std::time::Duration;

use tokio::time::Instant;

use crate::data::Time;

#[derive(Clone, Copy)]
pub struct Pace {
    speed: Option<f64>,
    start: Instant,
    from: Time,
}

impl Pace {
    /// Makes now the recording clock's time `from`.
    pub fn start(speed: Option<f64>, from: Time) -> Self {
        Self { speed, start: Instant::now(), from }
    }

    /// How long a message at `time` must still wait, if at all.
    pub fn due(&self, time: Time) -> Option<Duration> {
        let seconds = time.since(self.from).as_secs_f64() / self.speed?;
        let after_start = Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX);
        after_start.checked_sub(self.start.elapsed())
    }
}
