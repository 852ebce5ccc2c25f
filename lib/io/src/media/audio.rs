//! Reads sound, as mono samples with their times in the input.

use std::time::Duration;

use gstreamer as gst;
use gstreamer_audio::AudioInfo;
use scanpath_engine::data::{Audio, Time};
use scanpath_engine::error::{Error, Result};

use super::containers::times::time_of;
use super::input::Input;
use super::live::connection::Arrival;
use super::pipeline::build::Wanted;
use super::pipeline::track::{Pulled, Track};

/// Containers round their timestamps, so times come from counting samples, until the count and the timestamps
/// differ by this much.
const SLACK: Duration = Duration::from_millis(20);

/// Gives each buffer of sound its time.
#[derive(Default)]
pub struct SampleTimes {
    since: Time,
    rate: u32,
    count: u64,
}

impl SampleTimes {
    fn expected(&self) -> Time {
        self.since + Duration::from_secs(self.count) / self.rate.max(1)
    }

    /// Sets the time of `sound` to where the last buffer ended, or to `stamp` if that is far from there.
    pub fn place(&mut self, sound: Audio, stamp: Option<Time>) -> Audio {
        let expected = self.expected();
        let rate = sound.rate;
        let stamp = stamp.unwrap_or(expected);
        if rate != self.rate || stamp.distance(expected) > SLACK {
            *self = Self { since: stamp, rate, count: 0 };
        }
        let sound = Audio { time: self.expected(), ..sound };
        self.count += sound.samples.len() as u64;
        sound
    }
}

/// Copies the audio out of `sample`. Its time is left at zero, for [`SampleTimes::place`] to set.
fn sound_of(sample: &gst::Sample) -> Result<Audio> {
    let info = sample.caps().and_then(|caps| AudioInfo::from_caps(caps).ok());
    let Some((bytes, info)) = sample.buffer().and_then(|buffer| buffer.map_readable().ok()).zip(info) else {
        return Err(Error::input("the decoder gave sound with no format"));
    };
    let samples = bytes.as_chunks().0.iter().map(|bytes| f32::from_ne_bytes(*bytes)).collect();
    Ok(Audio { time: Time::ZERO, rate: info.rate(), samples })
}

impl Arrival {
    /// The audio that arrived. Its time is left at zero, for [`SampleTimes::place`] to set.
    pub fn sound(&self) -> Result<Audio> {
        sound_of(&self.sample)
    }
}

pub struct AudioReader {
    track: Track,
    /// The first sample's time in the input.
    pub origin: Time,
    clock: SampleTimes,
}

impl AudioReader {
    /// Returns `None` if the input has no audio. Without a `rate`, the input's sample rate is kept.
    pub fn open(input: &Input, rate: Option<u32>) -> Result<Option<Self>> {
        let opened = Track::open(input, Wanted::Sound(rate))?;
        Ok(opened.map(|(track, first)| Self {
            track,
            origin: time_of(&first).unwrap_or_default(),
            clock: SampleTimes::default(),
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
            Pulled::Item(sample) => Pulled::Item(self.clock.place(sound_of(&sample)?, time_of(&sample))),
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
