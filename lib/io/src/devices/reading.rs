//! What a source asks of a device, and what it gets.

use std::time::{Duration, Instant};

use futures_util::stream::BoxStream;
use scanpath_engine::clock::device::DeviceClock;
use scanpath_engine::data::{Audio, Event, Kind, Record, Signal, Time};
use scanpath_engine::error::Result;

use crate::formats::gaze::scene_camera::Optics;
use crate::formats::gaze::{self, Sample, Space};
use crate::formats::{Tally, signal};
use crate::media::{Decoded, Wanted};

#[derive(Clone)]
pub struct Want {
    pub kind: Kind,
    /// Whether frames keep their packets, for a run log.
    pub with_packets: bool,
    /// The sample rate to convert audio to.
    pub rate: Option<u32>,
    pub gaze: gaze::GazeSettings,
    pub signal: signal::SignalSettings,
    /// Whether a stream that is not there yet is waited for without end.
    pub is_optional: bool,
}

impl Want {
    pub fn new(kind: Kind) -> Self {
        Self {
            kind,
            with_packets: false,
            rate: None,
            gaze: Default::default(),
            signal: Default::default(),
            is_optional: false,
        }
    }

    /// What GStreamer is asked for.
    pub(super) fn track(&self) -> Wanted {
        match self.kind {
            Kind::Frames => Wanted::Pictures { with_packets: self.with_packets },
            Kind::Audio => Wanted::Sound(self.rate),
            _ => Wanted::Data,
        }
    }

    /// The summary's name for readings that are lost because nothing read them in time.
    pub(super) fn overflow(&self) -> &'static str {
        match self.kind {
            Kind::Frames => "frames that the graph was too slow for",
            Kind::Audio => "pieces of sound that the graph was too slow for",
            _ => "samples that the graph was too slow for",
        }
    }
}

/// One item from a device. Any times in it are still on the sender's clock.
pub enum Reading {
    Picture(Decoded),
    /// With the scene camera's optics, if the device tells them.
    Gaze(Sample, Space, Option<Optics>),
    Sound(Audio),
    Signal(Signal),
    Event(Event),
    Record(Record),
}

/// Readings that arrived together.
pub struct Arrivals {
    pub at: Instant,
    pub clock: DeviceClock,
    /// The readings, each with its timestamp on the sender's clock.
    pub readings: Vec<(Time, Reading)>,
    /// How long after a reading an earlier one may still come.
    pub disorder: Duration,
    /// What was lost on the way.
    pub tally: Tally,
}

impl Arrivals {
    pub(super) fn new(at: Instant, clock: &DeviceClock) -> Self {
        Self {
            at,
            clock: clock.clone(),
            readings: Vec::new(),
            disorder: Duration::ZERO,
            tally: Tally::default(),
        }
    }

    /// Adds a reading, and updates the estimate of the device's clock with its timestamp.
    pub(super) fn add(&mut self, stamp: Time, reading: Reading) {
        self.clock.see(stamp, self.at);
        self.readings.push((stamp, reading));
    }
}

pub enum Heard {
    Arrivals(Arrivals),
    /// The device has no such stream, for this reason. Nothing follows.
    Absent(String),
}

/// One stream of a device. It continues across reconnections.
pub type Feed = BoxStream<'static, Result<Heard>>;

pub(super) fn absent(why: String) -> Feed {
    Box::pin(tokio_stream::once(Ok(Heard::Absent(why))))
}
