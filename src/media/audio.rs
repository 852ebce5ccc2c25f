//! Reads sound, as mono samples with their times in the input.

use std::time::Duration;

use gstreamer as gst;
use gstreamer_audio::AudioInfo;

use super::connection::Arrival;
use super::decoding::Wanted;
use super::input::Input;
use super::times::time_of;
use super::track::{Pulled, Track};
use crate::data::{Audio, Time};
use crate::error::{Error, Result};

/// Containers round their time stamps, so samples are counted instead, until the two differ by this much.
const SLACK: Duration = Duration::from_millis(20);

/// Gives each buffer of sound its time.
#[derive(Default)]
pub struct SampleClock {
    since: Time,
    rate: u32,
    count: u64,
}

impl SampleClock {
    fn expected(&self) -> Time {
        self.since + Duration::from_secs(self.count) / self.rate.max(1)
    }

    fn chunk(&mut self, sample: &gst::Sample, stamp: Option<Time>) -> Result<Audio> {
        let info = sample.caps().and_then(|caps| AudioInfo::from_caps(caps).ok());
        let Some((bytes, info)) = sample.buffer().and_then(|buffer| buffer.map_readable().ok()).zip(info)
        else {
            return Err(Error::input("the decoder gave sound with no format"));
        };
        let (expected, rate) = (self.expected(), info.rate());
        let stamp = stamp.unwrap_or(expected);
        if rate != self.rate || stamp.distance(expected) > SLACK {
            *self = Self { since: stamp, rate, count: 0 };
        }
        let samples = bytes.as_chunks().0.iter().map(|bytes| f32::from_ne_bytes(*bytes)).collect();
        let audio = Audio { time: self.expected(), rate, samples };
        self.count += audio.samples.len() as u64;
        Ok(audio)
    }

    /// The sound of a live source, which was captured at `time`.
    pub fn arrived(&mut self, arrival: &Arrival, time: Time) -> Result<Audio> {
        self.chunk(&arrival.sample, Some(time))
    }
}

pub struct AudioReader {
    track: Track,
    /// The first sample's time in the input.
    pub origin: Time,
    clock: SampleClock,
}

impl AudioReader {
    /// `None` if the input has no sound. With no `rate`, its own is kept.
    pub fn open(input: &Input, rate: Option<u32>) -> Result<Option<Self>> {
        let opened = Track::open(input, Wanted::Sound(rate))?;
        Ok(opened.map(|(track, first)| Self {
            track,
            origin: time_of(&first).unwrap_or_default(),
            clock: SampleClock::default(),
        }))
    }

    /// Skips to a little before `time`, if the input can. A decoder needs that run-up.
    pub fn skip_towards(&mut self, time: Time) {
        let second = Time::from_nanos((time.nanos() / 1_000_000_000 - 1) * 1_000_000_000);
        if second > self.origin {
            self.track.seek(second);
        }
    }

    pub fn pull(&mut self) -> Result<Pulled<Audio>> {
        Ok(match self.track.pull() {
            Pulled::Item(sample) => Pulled::Item(self.clock.chunk(&sample, time_of(&sample))?),
            Pulled::Idle => Pulled::Idle,
            Pulled::End => {
                // With no samples and no error, a seek has gone past the end.
                if self.clock.rate > 0 || self.track.decoding.seen().error.is_some() {
                    self.track.report_end(self.origin..self.clock.expected());
                }
                Pulled::End
            }
        })
    }
}
