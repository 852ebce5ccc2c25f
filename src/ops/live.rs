//! The recording clock of a run with live sources.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use crate::config::Keys;
use crate::data::{Size, Time};
use crate::engine::Pace;

/// The moment at which the recording clock reads 0, once it has come.
#[derive(Clone, Default)]
pub struct Start {
    /// With the size of the first frame.
    moment: Arc<OnceLock<(Instant, Option<Size>)>>,
    video_end: Arc<OnceLock<Time>>,
    /// Whether a video will set it. Otherwise the first sample of any live stream does.
    pub awaits_video: bool,
    /// In a replay that takes pushed gaze, the clock is the replay's.
    pub replay: Option<Pace>,
}

impl Start {
    pub fn first_frame(&self, at: Instant, size: Size) {
        self.moment.get_or_init(|| (at, Some(size)));
    }

    pub fn first_sample(&self, at: Instant) {
        if !self.awaits_video {
            self.moment.get_or_init(|| (at, None));
        }
    }

    pub fn last_frame(&self, end: Time) {
        self.video_end.get_or_init(|| end);
    }

    /// Whether the video ended before `time`. A live stream has no end of its own, so it ends there.
    pub fn is_over(&self, time: Time) -> bool {
        self.video_end.get().is_some_and(|&end| end <= time)
    }

    pub fn frame_size(&self) -> Option<Size> {
        self.moment.get()?.1
    }

    pub fn time_of(&self, instant: Instant) -> Option<Time> {
        if let Some(pace) = &self.replay {
            return pace.position(instant);
        }
        let (zero, _) = *self.moment.get()?;
        Some(Time::ZERO + instant.duration_since(zero) - zero.duration_since(instant))
    }

    pub fn now(&self) -> Option<Time> {
        self.time_of(Instant::now())
    }
}

pub fn read_wait(keys: &mut Keys) -> Duration {
    let wait = keys.or("wait", "500ms", "For a live stream: how long the run waits for it, up to 30s. What comes later is counted and dropped.");
    if wait > Duration::from_secs(30) {
        keys.reject("wait", "the limit is 30s");
    }
    wait
}
