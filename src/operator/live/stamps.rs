//! Converts a sender's timestamps to the recording clock.

use std::time::{Duration, Instant, SystemTime};

use scanpath_engine::clock::judge::LiveJudge;
use scanpath_engine::data::Time;
use scanpath_io::devices::{DeviceClock, machine_time};

use super::batch::SenderClock;

/// A first frame that claims to be further than this from its arrival is not believed.
const FURTHEST_FIRST: Duration = Duration::from_secs(2);
/// A device's first frame may also have been held until the device told its time.
const LONGEST_HELD: Duration = Duration::from_secs(6);
/// The system clock is taken to have been adjusted if it moves this much against the monotonic clock.
const CLOCK_JUMP: Duration = Duration::from_millis(1);

pub enum Stamp {
    None,
    Sender(Time, SenderClock),
    Device(Time, DeviceClock),
}

impl Stamp {
    pub fn new(time: Option<Time>, clock: SenderClock, device: Option<&DeviceClock>) -> Self {
        match (time, device) {
            (None, _) => Self::None,
            (Some(time), None) => Self::Sender(time, clock),
            (Some(time), Some(device)) => Self::Device(time, device.clone()),
        }
    }
}

#[derive(Default)]
pub struct Stamps {
    judge: LiveJudge,
    /// The [`machine_time`] of 1970.
    unix_origin: Option<Time>,
}

impl Stamps {
    /// The Unix epoch in machine time. Two clocks cannot be read at one moment, so a new reading replaces the
    /// known one only if it clearly differs.
    fn unix_origin(&mut self) -> Time {
        let before = Instant::now();
        let since_1970 = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let origin = machine_time(before) - since_1970;
        let doubt = before.elapsed();
        *self.unix_origin.insert(
            self.unix_origin.filter(|known| known.distance(origin) <= CLOCK_JUMP + doubt).unwrap_or(origin),
        )
    }

    /// How long before `at` the sample was taken, if its stamp alone tells.
    fn age(&mut self, stamp: &Stamp, at: Instant) -> Option<Time> {
        match stamp {
            Stamp::Device(time, clock) => Some(clock.age(*time, at)),
            Stamp::Sender(time, SenderClock::Unix) => {
                Some(machine_time(at).counted_from(time.after(self.unix_origin())))
            }
            _ => None,
        }
    }

    /// When the first sample of a run was taken, which arrived `at` that instant.
    pub fn taken_at(&mut self, stamp: &Stamp, at: Instant) -> Instant {
        let oldest =
            FURTHEST_FIRST + if matches!(stamp, Stamp::Device(..)) { LONGEST_HELD } else { Duration::ZERO };
        let believed = Time::ZERO - FURTHEST_FIRST..=Time::ZERO + oldest;
        let age = self.age(stamp, at).filter(|age| believed.contains(age)).unwrap_or_default();
        at + Time::ZERO.since(age) - age.since(Time::ZERO)
    }

    /// `arrival` is what the recording clock read `at` the sample's arrival.
    pub fn place(&mut self, stamp: &Stamp, at: Instant, arrival: Time) -> Time {
        match stamp {
            Stamp::Sender(time, SenderClock::Own) => self.judge.place(*time, arrival),
            Stamp::Sender(time, SenderClock::Recording) => *time,
            _ => arrival.counted_from(self.age(stamp, at).unwrap_or_default()),
        }
    }
}
