//! How far one client has got in a feed.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use super::feed::Feed;

pub struct Subscriber {
    pub run: String,
    pub feed: Arc<Feed>,
    /// The `seq` up to which it has been sent messages or gaps.
    pub position: AtomicU64,
    pub sent: AtomicU64,
    pub missed: AtomicU64,
}

impl Subscriber {
    pub fn new(run: &str, feed: Arc<Feed>, after_seq: u64) -> Arc<Self> {
        Arc::new(Self {
            run: run.to_owned(),
            feed,
            position: after_seq.into(),
            sent: 0.into(),
            missed: 0.into(),
        })
    }
}
