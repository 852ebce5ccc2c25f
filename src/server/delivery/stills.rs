//! The pixels of a stream's latest frames, for the subscribers that ask for them.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, OnceLock};

use scanpath_engine::data::Picture;
use scanpath_engine::error::{Error, Result};
use scanpath_models::compute::{Compute, Cpu, jpeg};
use tonic::Status;

use crate::server::lock;

const MOST_BYTES: usize = 64 << 20;

pub struct Still {
    picture: Picture,
    jpeg: OnceLock<Result<Vec<u8>>>,
}

impl Still {
    /// Returns the picture as a JPEG, which the first call encodes.
    pub fn jpeg(&self) -> Result<Vec<u8>> {
        let size = self.picture.size();
        self.jpeg.get_or_init(|| jpeg(&Cpu.rgb(&self.picture, size)?, size).map_err(Error::failed)).clone()
    }
}

#[derive(Default)]
struct Kept {
    watchers: usize,
    /// Each with its frame's `seq`.
    stills: VecDeque<(u64, Arc<Still>)>,
    bytes: usize,
    /// Whether the recording has come to hide a region that these pictures show.
    is_outdated: bool,
}

#[derive(Default)]
pub struct Stills(Mutex<Kept>);

impl Stills {
    pub fn add_watcher(&self) {
        lock(&self.0).watchers += 1;
    }

    pub fn remove_watcher(&self) {
        let mut kept = lock(&self.0);
        kept.watchers -= 1;
        if kept.watchers == 0 {
            *kept = Kept { is_outdated: kept.is_outdated, ..Kept::default() };
        }
    }

    pub fn is_watched(&self) -> bool {
        lock(&self.0).watchers > 0
    }

    pub fn outdate(&self) {
        lock(&self.0).is_outdated = true;
    }

    pub fn check_is_current(&self) -> Result<(), Status> {
        if lock(&self.0).is_outdated {
            return Err(Status::permission_denied(
                "a region of the recording has been redacted since this run began; start another for its pictures",
            ));
        }
        Ok(())
    }

    /// Keeps the picture of frame `seq`, if any subscriber wants pixels.
    pub fn keep(&self, seq: u64, picture: &Picture) -> Result<()> {
        let mut kept = lock(&self.0);
        if kept.watchers > 0 && picture.has_pixels() {
            let still = Still { picture: picture.detach()?, jpeg: OnceLock::new() };
            kept.bytes += still.picture.bytes();
            kept.stills.push_back((seq, still.into()));
            while kept.stills.len() > 1 && (kept.bytes > MOST_BYTES || kept.stills.len() > self::MOST_RECENT)
            {
                kept.bytes -= kept.stills.pop_front().map_or(0, |(_, still)| still.picture.bytes());
            }
        }
        Ok(())
    }

    /// The first kept picture of frame `seq` or a later one, with its own `seq`.
    pub fn from(&self, seq: u64) -> Option<(u64, Arc<Still>)> {
        let kept = lock(&self.0);
        kept.stills.get(kept.stills.partition_point(|(own, _)| *own < seq)).cloned()
    }
}

/// How many of a stream's latest messages stay in memory.
pub const MOST_RECENT: usize = 4096;
