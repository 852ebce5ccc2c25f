//! What a live source gives, and the keys that it has.

use std::time::{Duration, Instant};

use scanpath_engine::config::Keys;
use scanpath_engine::data::Time;
use scanpath_engine::engine::Output;
use scanpath_io::devices::DeviceClock;

/// What a sender's timestamps count from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum SenderClock {
    /// Any moment, which is worked out from when samples arrive.
    Own,
    /// 1970, by this machine's clock.
    Unix,
    /// The recording clock's 0.
    Recording,
}

impl SenderClock {
    /// Reads the key `clock`.
    pub(crate) fn read(keys: &mut Keys) -> Self {
        keys.choice(
            "clock",
            &[("own", Self::Own), ("unix", Self::Unix), ("recording", Self::Recording)],
            "For a live stream, what its times count from: `own` (any moment; worked out from when samples \
             arrive), `unix` (1970, by this machine's clock) or `recording` (the first frame).",
        )
    }
}

pub fn read_wait(keys: &mut Keys) -> Duration {
    let about = "For a live stream: how long the run waits for it when it is late or silent, up to 30s. What \
                 comes later is counted and dropped.";
    keys.duration_up_to(30, "wait", "500ms", about)
}

/// Samples that arrived together.
#[non_exhaustive]
pub struct Batch<T> {
    /// When they arrived.
    pub at: Instant,
    /// What their stamps count from.
    pub clock: SenderClock,
    /// The samples with their timestamps. One that has none gets its arrival time.
    pub samples: Vec<(Option<Time>, T)>,
    /// For counting what was lost on the way.
    pub counts: Output,
    /// A clock that the stream shares with others. It replaces `clock`.
    pub(crate) device: Option<DeviceClock>,
    /// How long after one of its samples an earlier one may still come.
    pub(crate) disorder: Duration,
}

impl<T> Batch<T> {
    /// Samples that arrive now.
    pub fn new(clock: SenderClock, samples: Vec<(Option<Time>, T)>) -> Self {
        Self {
            at: Instant::now(),
            clock,
            samples,
            counts: Output::default(),
            device: None,
            disorder: Duration::ZERO,
        }
    }
}
