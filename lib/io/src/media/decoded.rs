//! A picture as a source of video gives it.

use std::time::Duration;

use gstreamer as gst;
use scanpath_engine::data::{Coded, Picture};
use scanpath_engine::error::Result;

use super::containers::marks::Mark;
use super::containers::times::{USUAL_LENGTH, stream_time};
use super::input::Input;
use super::live::connection::Arrival;
use super::pipeline::tap::PacketTap;
use super::pixels::decoded_pixels;

pub struct Decoded {
    /// The frame's duration, as the container gives it.
    pub length: Duration,
    pub picture: Picture,
    /// `pts` and `ordinal` tell a run log which of its decoder's pictures this is.
    pts: Option<u64>,
    pub(super) ordinal: Option<u64>,
    packets: Option<PacketTap>,
}

impl Decoded {
    /// `picture` shows what a decoder gave as `sample`.
    pub(super) fn new(sample: &gst::Sample, picture: Picture, packets: Option<PacketTap>) -> Self {
        let buffer = sample.buffer();
        let length = buffer.and_then(|buffer| buffer.duration()).map_or(USUAL_LENGTH, Into::into);
        // A stamp that the decoder has changed no longer tells which packet the picture came from.
        let is_own = |stamp: &gst::ClockTime| match buffer.and_then(Mark::on) {
            Some(Mark::Shown(time)) => {
                let found = sample.segment().and_then(|segment| stream_time(segment, *stamp));
                found.is_some_and(|found| found.distance(time) <= Duration::from_micros(1))
            }
            _ => true,
        };
        let pts = buffer.and_then(|buffer| buffer.pts()).filter(is_own).map(gst::ClockTime::nseconds);
        Self { length, picture, pts, ordinal: None, packets }
    }

    /// A picture that has no packets for a run log.
    pub fn of(picture: Picture) -> Self {
        Self::lasting(USUAL_LENGTH, picture)
    }

    pub fn lasting(length: Duration, picture: Picture) -> Self {
        Self { length, picture, pts: None, ordinal: None, packets: None }
    }

    /// Replaces the picture with its `covered` copy, if there is one. The packets are then dropped, since
    /// they would show a run log what was covered.
    pub fn or_covered(self, covered: Option<Picture>) -> Self {
        match covered {
            Some(picture) => Self::lasting(self.length, picture),
            None => self,
        }
    }

    /// Takes this picture's packets for a run log, together with all earlier packets that are still
    /// unclaimed.
    pub fn claim_packets(&self) -> Option<Coded> {
        self.packets.as_ref()?.claim(self.pts, self.ordinal)
    }
}

impl Arrival {
    pub fn picture(&self, input: &Input) -> Result<Decoded> {
        let picture = Picture::new(decoded_pixels(&self.sample, input)?, self.orientation);
        Ok(Decoded::new(&self.sample, picture, self.packets.clone()))
    }
}
