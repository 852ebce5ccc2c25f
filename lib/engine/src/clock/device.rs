//! Relates a device's clock to this machine's. All streams of the device share it, so they keep their places
//! against one another exactly, however long each takes to arrive.

use std::sync::{Arc, LazyLock, Mutex};
use std::time::{Duration, Instant};

use crate::data::Time;
use crate::locks::lock;
use crate::notices;

/// The offset is estimated from the sample with the least lag in each period of this length.
const PERIOD: Duration = Duration::from_secs(1);
/// A smaller offset error is network jitter. A larger one is drift, and is slewed out at up to 200 ppm.
const TOLERANCE: Duration = Duration::from_millis(25);
const SLEW: f64 = 200e-6;
/// Stamps that stay this far behind or ahead of their arrivals come from a clock that has been set.
const FAR_BEHIND: Duration = Duration::from_millis(400);
const FAR_AHEAD: Duration = Duration::from_secs(1);
/// A jump counts as lasting if the least lags of two periods agree this closely. A backlog would shrink.
const AGREEMENT: Duration = Duration::from_millis(100);

/// Converts `instant` to a `Time` with an arbitrary origin, so only differences are meaningful.
pub fn machine_time(instant: Instant) -> Time {
    static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);
    Time::ZERO + instant.duration_since(*ORIGIN) - ORIGIN.duration_since(instant)
}

/// Estimates the clock offset. A sample's lag is its arrival time minus its timestamp. Delays only add to the
/// lag, so the least lag is the best estimate.
#[derive(Default)]
struct Follower {
    /// The lag of a sample that takes no time to arrive.
    offset: Option<Time>,
    /// Whether the offset has been used to time a sample. From then on it must not jump without cause.
    is_in_use: bool,
    may_have_been_set: bool,
    /// When the current period began, and its least lag.
    period: Option<(Time, Time)>,
    /// The least lag of the period before.
    before: Option<Time>,
    /// The rate at which the offset is being moved, and when it last was.
    slew: (f64, Time),
}

impl Follower {
    fn see(&mut self, lag: Time, now: Time) {
        let (rate, moved) = self.slew;
        let drift = Time::from_seconds(rate * now.since(moved).min(PERIOD).as_secs_f64()).unwrap_or_default();
        let mut offset = self.offset.unwrap_or(lag).after(drift);
        self.slew.1 = moved.max(now);
        if !self.is_in_use {
            offset = offset.min(lag);
        }
        self.offset = Some(offset);
        if std::mem::take(&mut self.may_have_been_set) && lag.distance(offset) > FAR_AHEAD {
            self.step_to(lag);
        }
        if let Some((_, least)) = self.period.take_if(|(since, _)| now >= *since + PERIOD) {
            self.judge(least);
        }
        let (_, least) = self.period.get_or_insert((now, lag));
        *least = lag.min(*least);
    }

    fn judge(&mut self, least: Time) {
        let (Some(offset), Some(before)) = (self.offset, self.before.replace(least)) else { return };
        let (low, high) = (least.min(before), least.max(before));
        if high.since(low) <= AGREEMENT && (low > offset + FAR_BEHIND || high < offset - FAR_AHEAD) {
            return self.step_to(low);
        }
        self.slew.0 = if low > offset + TOLERANCE {
            SLEW
        } else if high < offset - TOLERANCE {
            -SLEW
        } else {
            0.0
        };
    }

    fn step_to(&mut self, lag: Time) {
        let step = self.offset.unwrap_or(lag).counted_from(lag);
        notices::warn("clock-step", format_args!("the sender's clock has jumped by {step}, and is followed"));
        self.offset = Some(lag);
        self.period = None;
        self.before = None;
        self.slew.0 = 0.0;
    }
}

/// A device's clock. The default is for timestamps that are already a [`machine_time`].
#[derive(Clone, Default)]
pub struct DeviceClock(Option<Arc<Mutex<Follower>>>);

impl DeviceClock {
    /// A clock whose offset is estimated from the samples' arrival times.
    pub fn followed() -> Self {
        Self(Some(Arc::default()))
    }

    pub fn see(&self, stamp: Time, arrival: Instant) {
        let now = machine_time(arrival);
        if let Some(follower) = &self.0 {
            lock(follower).see(now.counted_from(stamp), now);
        }
    }

    pub fn is_known(&self) -> bool {
        self.0.as_ref().is_none_or(|follower| lock(follower).offset.is_some())
    }

    /// Says that the next sample is the first of a new connection. If it is far off, the clock has been set.
    pub fn reconnected(&self) {
        if let Some(follower) = &self.0 {
            lock(follower).may_have_been_set = true;
        }
    }

    /// How long before `instant` a sample with this `stamp` was taken.
    pub fn age(&self, stamp: Time, instant: Instant) -> Time {
        let offset = self.0.as_ref().and_then(|follower| {
            let mut follower = lock(follower);
            follower.is_in_use = true;
            follower.offset
        });
        machine_time(instant).counted_from(stamp.after(offset.unwrap_or_default()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The ages in milliseconds of samples that arrive every 10 ms, with the stamps that `stamp` gives.
    fn ages(seconds: i64, stamp: impl Fn(i64) -> i64) -> Vec<i64> {
        let clock = DeviceClock::followed();
        let began = Instant::now();
        let age = |millis: i64| {
            let stamp = Time::from_millis(stamp(millis));
            let at = began + Duration::from_millis(millis as u64);
            notices::quietly(|| clock.see(stamp, at));
            clock.age(stamp, at).millis()
        };
        (0..seconds * 1000).step_by(10).map(age).collect()
    }

    #[test]
    fn jitter_a_spike_and_a_backlog_do_not_move_it() {
        let delay = |now: i64| match now {
            3000 => -50_000,
            5000..9000 => 9000 - now,
            _ => now % 70 / 10,
        };
        let expected = Vec::from_iter((0..12_000).step_by(10).map(delay));
        let found = ages(12, |now| 777 + now - delay(now));
        assert!(found.iter().zip(&expected).all(|(found, expected)| (found - expected).abs() <= 1));
    }

    #[test]
    fn drift_and_a_clock_that_is_set_are_followed() {
        for ppm in [-100, 100] {
            assert!(ages(3600, |now| now + now * ppm / 1_000_000).iter().all(|age| age.abs() <= 27));
        }
        for step in [-600, -400_000, 5000] {
            let ages = ages(10, |now| now + if now > 2500 { step } else { 0 });
            assert_eq!((ages[260], ages[600]), (-step, 0));
        }
    }
}
