//! Reads the sound of one file, as mono samples with their times in the file.

use std::path::Path;
use std::time::Duration;

use gstreamer as gst;
use gstreamer_audio::{AUDIO_FORMAT_F32, AudioCapsBuilder, AudioInfo};

use super::track::{Pulled, Track, TrackKind, stream_time};
use crate::data::{Audio, Time};
use crate::error::{Error, Result};

/// Containers round their time stamps, so samples are counted instead, until the two differ by this much.
const SLACK: Duration = Duration::from_millis(20);

pub struct AudioReader {
    track: Track,
    first: Option<gst::Sample>,
    /// The first sample's time in the file.
    pub origin: Time,
    /// The time from which samples are being counted, their rate, and the count.
    counted: (Time, u32, u64),
}

impl AudioReader {
    /// `None` if the file has no sound. With no `rate`, the file's own is kept.
    pub fn open(path: &Path, rate: Option<u32>) -> Result<Option<Self>> {
        super::init()?;
        let caps = AudioCapsBuilder::new_interleaved()
            .format(AUDIO_FORMAT_F32)
            .channels(1)
            .rate_if_some(rate.map(|rate| rate as i32));
        let opened = Track::open(path, TrackKind::Audio, &["audioconvert", "audioresample"], &caps.build())?;
        Ok(opened.map(|(track, first)| {
            let origin = stamp(&first).unwrap_or_default();
            Self { track, first: Some(first), origin, counted: (origin, 1, 0) }
        }))
    }

    fn expected(&self) -> Time {
        let (since, rate, count) = self.counted;
        since + Duration::from_secs(count) / rate
    }

    pub fn pull(&mut self) -> Result<Pulled<Audio>> {
        let sample = match self.first.take().map_or_else(|| self.track.pull(), Pulled::Item) {
            Pulled::Item(sample) => sample,
            Pulled::Idle => return Ok(Pulled::Idle),
            Pulled::End => {
                self.track.report_end(self.expected());
                return Ok(Pulled::End);
            }
        };
        let info = sample.caps().and_then(|caps| AudioInfo::from_caps(caps).ok());
        let Some((bytes, info)) = sample.buffer().and_then(|buffer| buffer.map_readable().ok()).zip(info)
        else {
            return Err(Error::in_file(&self.track.path, "the decoder gave sound with no format"));
        };
        let (expected, rate) = (self.expected(), info.rate());
        let stamped = stamp(&sample).unwrap_or(expected);
        if rate != self.counted.1 || stamped.since(expected).max(expected.since(stamped)) > SLACK {
            self.counted = (stamped, rate, 0);
        }
        let samples = bytes.as_chunks().0.iter().map(|bytes| f32::from_ne_bytes(*bytes)).collect();
        let audio = Audio { time: self.expected(), rate, samples };
        self.counted.2 += audio.samples.len() as u64;
        Ok(Pulled::Item(audio))
    }
}

fn stamp(sample: &gst::Sample) -> Option<Time> {
    stream_time(sample.segment()?, sample.buffer()?)
}
