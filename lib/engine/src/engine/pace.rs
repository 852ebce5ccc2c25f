//! Limits sources to a multiple of real time, and stops them while the run is paused.

use std::time::{Duration, Instant};

use tokio::sync::watch;

use crate::data::Time;

#[derive(Clone, Copy, Default)]
struct Stopwatch {
    /// The time that it had run before `since`.
    before: Duration,
    /// When it was last started or updated. `None` while it is not running.
    since: Option<Instant>,
    has_begun: bool,
    is_paused: bool,
}

impl Stopwatch {
    fn elapsed(&self, at: Instant) -> Duration {
        self.before + self.since.map_or(Duration::ZERO, |since| at.duration_since(since))
    }
}

/// Clones share one clock.
#[derive(Clone, Default)]
pub struct Pace {
    /// With `None`, sources run as fast as they can.
    pub speed: Option<f64>,
    from: Time,
    stopwatch: watch::Sender<Stopwatch>,
}

impl Pace {
    /// When the run begins, the recording clock reads `from`.
    pub fn new(speed: Option<f64>, from: Time) -> Self {
        Self { speed, from: from.max(Time::ZERO), stopwatch: Default::default() }
    }

    fn change(&self, change: impl FnOnce(&mut Stopwatch)) {
        self.stopwatch.send_modify(|stopwatch| {
            let now = Instant::now();
            change(stopwatch);
            stopwatch.before = stopwatch.elapsed(now);
            stopwatch.since = (stopwatch.has_begun && !stopwatch.is_paused).then_some(now);
        });
    }

    pub(super) fn begin(&self) {
        self.change(|stopwatch| stopwatch.has_begun = true);
    }

    pub fn set_paused(&self, is_paused: bool) {
        self.change(|stopwatch| stopwatch.is_paused = is_paused);
    }

    pub(super) fn resume(&self) {
        if self.is_paused() {
            self.set_paused(false);
        }
    }

    pub fn is_paused(&self) -> bool {
        self.stopwatch.borrow().is_paused
    }

    /// What the recording clock read at `instant`, if the run has a speed.
    pub fn position(&self, instant: Instant) -> Option<Time> {
        let seconds = self.stopwatch.borrow().elapsed(instant).as_secs_f64() * self.speed?;
        Some(self.from + Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
    }

    /// How long a message at `time` must still wait, if at all.
    pub(super) fn due(&self, time: Time) -> Option<Duration> {
        let stopwatch = *self.stopwatch.borrow();
        if stopwatch.is_paused {
            return Some(Duration::MAX);
        }
        let seconds = time.since(self.from).as_secs_f64() / self.speed?;
        Duration::try_from_secs_f64(seconds)
            .unwrap_or(Duration::MAX)
            .checked_sub(stopwatch.elapsed(Instant::now()))
    }

    pub(super) async fn reach(&self, time: Time) {
        let mut changes = self.stopwatch.subscribe();
        while let Some(due) = self.due(time) {
            let _ = tokio::time::timeout(due, changes.changed()).await;
        }
    }
}
