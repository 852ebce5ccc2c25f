//! Cuts a stream into seconds. Each holds all that is shown or heard in it, and so needs no other.

use std::ops::Range;
use std::sync::Arc;

use scanpath_engine::data::{Message, Time};
use scanpath_engine::error::Result;

use super::packers::{Packer, packer};
use super::segments::Footage;
use crate::server::provenance::TrackKind;

const NANOS: i64 = 1_000_000_000;

pub fn second_of(time: Time) -> i64 {
    time.nanos().div_euclid(NANOS)
}

pub fn start_of(second: i64) -> Time {
    Time::from_nanos(second.saturating_mul(NANOS))
}

pub struct Recorder {
    footage: Arc<Footage>,
    track: usize,
    packer: Box<dyn Packer>,
    /// The seconds still to record. The first is the one being filled.
    pub seconds: Range<i64>,
    /// The latest message, which may last into the next second.
    latest: Option<Message>,
}

impl Recorder {
    pub fn new(footage: Arc<Footage>, track: usize, kind: TrackKind, seconds: Range<i64>) -> Self {
        Self { footage, track, packer: packer(kind), seconds, latest: None }
    }

    /// Packs the latest message if it is in the current second, and says whether it was.
    fn pack_latest(&mut self) -> Result<bool> {
        let span = start_of(self.seconds.start)..start_of(self.seconds.start + 1);
        let is_inside = |message: &&Message| message.end() > span.start || message.time() >= span.start;
        let Some(message) = self.latest.as_ref().filter(is_inside).filter(|_| !self.seconds.is_empty())
        else {
            return Ok(false);
        };
        self.packer.add(message, &span).map(|()| true)
    }

    /// Stores the seconds that end by `bound`.
    pub fn advance(&mut self, bound: Time) -> Result<()> {
        while self.seconds.start < second_of(bound).min(self.seconds.end) {
            self.footage.add(self.track, self.seconds.start, &self.packer.take())?;
            self.seconds.start += 1;
            self.pack_latest()?;
        }
        Ok(())
    }

    pub fn add(&mut self, message: Message) -> Result<()> {
        self.advance(message.time())?;
        self.latest = Some(message);
        self.pack_latest().map(drop)
    }

    /// Stores the seconds that the stream's last message is in.
    pub fn finish(&mut self) -> Result<()> {
        let last = self
            .latest
            .as_ref()
            .map(|last| second_of(Time::from_nanos(last.end().nanos() - 1).max(last.time())));
        last.map_or(Ok(()), |last| self.advance(start_of(last + 1)))
    }
}
