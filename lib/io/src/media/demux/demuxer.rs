//! The packets of an input's video track.

use scanpath_engine::data::Time;
use scanpath_engine::error::Result;

use super::packet::Packet;
use crate::media::containers::ledger::Ledger;
use crate::media::input::Input;
use crate::media::pipeline::build::{Wanted, packet_in};
use crate::media::pipeline::track::Track;

pub struct Demuxer {
    pub track: Track,
    /// How many packets have been read.
    count: u64,
}

impl Demuxer {
    pub fn open(input: &Input) -> Result<Self> {
        let (track, _) =
            Track::open(input, Wanted::Packets)?.ok_or_else(|| input.fault("it has no video track"))?;
        Ok(Self { track, count: 0 })
    }

    pub fn ledger(&self) -> &Ledger {
        &self.track.decoding.ledger
    }

    /// Seeks to the last key frame at or before `time`. Returns whether the input allowed the seek.
    pub fn seek(&mut self, time: Time) -> bool {
        let moved = self.track.seek(time);
        if moved {
            self.ledger().after_a_seek();
        }
        moved
    }
}

impl Iterator for Demuxer {
    type Item = Packet;

    fn next(&mut self) -> Option<Packet> {
        let sample = self.track.next_sample()?;
        let mut buffer = packet_in(&sample)?;
        let segment = sample.segment()?.clone();
        self.ledger().enter_unless_listed(&mut buffer, &segment);
        let packet = Packet::new(buffer, sample.caps_owned()?, segment, self.count);
        self.count += 1;
        Some(packet)
    }
}
