//! Ends a run early, at one time for all of its sources.

use std::sync::{Arc, Mutex};

use tokio_util::sync::CancellationToken;

use crate::data::{Message, Time};
use crate::locks::lock;

#[derive(Clone, Default)]
pub struct Stop {
    token: CancellationToken,
    /// Where the last frame sent ends.
    shown_until: Arc<Mutex<Option<Time>>>,
}

impl Stop {
    pub fn request(&self) {
        self.token.cancel();
    }

    pub fn is_requested(&self) -> bool {
        self.token.is_cancelled()
    }

    pub async fn requested(&self) {
        self.token.cancelled().await;
    }

    /// A child token, for code that does not know the engine. Cancelling it does not stop the run.
    pub fn token(&self) -> CancellationToken {
        self.token.child_token()
    }

    /// Where the last frame that a source has sent ends.
    pub fn shown_until(&self) -> Option<Time> {
        *lock(&self.shown_until)
    }

    /// Whether a source that is at `bound` has caught up with the video.
    pub(super) fn has_passed(&self, bound: Time) -> bool {
        Some(bound) >= *lock(&self.shown_until)
    }

    /// Whether a source may still send `message`. After a request, video stops at once and other
    /// streams catch up with it, so that the last frames are not left without their gaze and sound.
    pub(super) fn admits(&self, message: &Message) -> bool {
        let mut shown_until = lock(&self.shown_until);
        match (message, self.is_requested()) {
            (Message::Frame(frame), false) => {
                *shown_until = (*shown_until).max(Some(frame.end));
                true
            }
            (Message::Frame(_), true) => false,
            (_, false) => true,
            (_, true) => Some(message.time()) < *shown_until,
        }
    }
}
