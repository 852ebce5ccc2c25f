//! Tells the user when a live input goes away, and when it is back.

use std::fmt::Display;
use std::time::{Duration, Instant};

use scanpath_engine::notices;

/// A connection that has brought nothing for this long is made again.
pub const SILENCE: Duration = Duration::from_secs(3);
/// The pause between two tries.
pub const RETRY: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct Outages {
    count: u32,
    /// While the input is away: when it was last heard.
    since: Option<Instant>,
}

impl Outages {
    /// Warns that the input is lost, unless an outage has begun already.
    pub fn begin(&mut self, input: impl Display, cause: impl Display, last_heard: Instant) {
        if self.since.is_none() {
            self.since = Some(last_heard);
            self.count += 1;
            let text = format!("{input} is lost ({cause}); trying until it is back (break {})", self.count);
            notices::warn("connection-lost", text);
        }
    }

    /// Reports that the input is back, if there was an outage.
    pub fn end(&mut self, input: impl Display) {
        if let Some(seconds) = self.since.take().map(|since| since.elapsed().as_secs_f64()) {
            let text = format!("{input} is back after {seconds:.1} s (break {})", self.count);
            notices::note("connection-back", text);
        }
    }
}
