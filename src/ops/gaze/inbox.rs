//! Where a server leaves the gaze that its clients push.

use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use super::SenderClock;
use super::lines::Line;
use crate::error::{Error, Result};

const MOST_BATCHES: usize = 10_000;

/// Samples that came together.
pub struct Batch {
    pub at: Instant,
    pub clock: SenderClock,
    pub samples: Vec<Line>,
}

#[derive(Clone, Default)]
pub struct Inbox(Arc<OnceLock<SyncSender<Batch>>>);

impl Inbox {
    pub(super) fn open(&self) -> Result<Receiver<Batch>> {
        let (sender, receiver) = mpsc::sync_channel(MOST_BATCHES);
        self.0
            .set(sender)
            .map(|()| receiver)
            .map_err(|_| Error::input("only one node of a graph can have `push: true`"))
    }

    /// `None` unless a node takes pushed gaze.
    pub fn sender(&self) -> Option<&SyncSender<Batch>> {
        self.0.get()
    }
}
