//! Text that comes through GStreamer: a container's timed text track, or whatever a description yields.

use gstreamer as gst;

use super::decoding::{Input, Wanted};
use super::feed::Arrival;
use super::track::{Pulled, Track, time_of};
use crate::data::Time;
use crate::error::Result;

pub struct TextReader(Track);

fn bytes(sample: &gst::Sample) -> Vec<u8> {
    sample
        .buffer()
        .and_then(|buffer| buffer.map_readable().ok())
        .map(|bytes| bytes.to_vec())
        .unwrap_or_default()
}

impl TextReader {
    /// The reader and its first piece, unless `input` has no text.
    pub fn open(input: &Input) -> Result<Option<(Self, Vec<u8>)>> {
        Ok(Track::open(input, Wanted::Text)?.map(|(track, first)| (Self(track), bytes(&first))))
    }

    /// The next piece, with its time in the input if it has one.
    pub fn pull(&mut self) -> Pulled<(Option<Time>, Vec<u8>)> {
        match self.0.pull() {
            Pulled::Item(sample) => Pulled::Item((time_of(&sample), bytes(&sample))),
            Pulled::Idle => Pulled::Idle,
            Pulled::End => Pulled::End,
        }
    }
}

impl Arrival {
    pub fn text(&self) -> Vec<u8> {
        bytes(&self.sample)
    }
}
