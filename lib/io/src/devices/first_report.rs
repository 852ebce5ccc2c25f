//! Holds what a device sends before it has told its time, which can take it three seconds.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use crate::media::Arrival;

/// What has waited this long is given out as it is.
const PATIENCE: Duration = Duration::from_secs(5);

/// How many of one device's tracks, other than its video, have not had their first report.
pub type Unreported = Arc<AtomicUsize>;

pub struct FirstReport {
    unreported: Unreported,
    /// A run's clock starts with its first frame, so the video waits until the other tracks have caught up.
    is_video: bool,
    is_counted: bool,
    has_begun: bool,
    held: VecDeque<Arrival>,
}

impl FirstReport {
    pub fn new(unreported: &Unreported, is_video: bool) -> Self {
        Self {
            unreported: unreported.clone(),
            is_video,
            is_counted: false,
            has_begun: false,
            held: VecDeque::new(),
        }
    }

    /// The arrivals that need wait no longer, now that `latest` has come. They have their sender's time if it
    /// is known.
    pub fn release(&mut self, latest: Arrival) -> Vec<Arrival> {
        if self.held.back().is_some_and(|last| last.sender_time.is_none()) {
            self.held
                .iter_mut()
                .filter(|_| latest.sender_time.is_some())
                .for_each(|held| held.stamp_by(&latest));
        }
        let waits_for_others = self.is_video && !self.has_begun && self.unreported.load(Relaxed) > 0;
        let is_stamped = latest.sender_time.is_some();
        let now = latest.at;
        self.held.push_back(latest);
        let overdue = self.held.iter().take_while(|held| now - held.at > PATIENCE).count();
        let is_ready = is_stamped && (!waits_for_others || overdue > 0);
        // A track counts until its next arrival, by when what it has released has been passed on.
        let counts = !self.is_video && !self.has_begun;
        match (std::mem::replace(&mut self.is_counted, counts), counts) {
            (false, true) => self.unreported.fetch_add(1, Relaxed),
            (true, false) => self.unreported.fetch_sub(1, Relaxed),
            _ => 0,
        };
        self.has_begun |= is_ready;
        self.held.drain(..if is_ready { self.held.len() } else { overdue }).collect()
    }
}
