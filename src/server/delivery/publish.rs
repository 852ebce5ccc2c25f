//! The processors that carry a run's streams to its feeds.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use scanpath_engine::clock::run::Clock;
use scanpath_engine::data::{Event, Kind, Message, Time};
use scanpath_engine::engine::{Output, Processor};
use scanpath_engine::error::Result;
use scanpath_engine::locks::lock;

use super::feed::{Entry, Feed};
use crate::server::convert;
use crate::server::proto::SubscribeResponse;
use crate::server::store::Store;

/// Samples further apart than this have lost gaze between them.
const LONGEST_STEP: Duration = Duration::from_millis(250);
/// A shorter loss is a tracker's flicker, and would only fill the store.
const SHORTEST_LOSS: Duration = Duration::from_millis(50);

pub struct Publish {
    pub run: String,
    pub feed: Arc<Feed>,
    pub store: Arc<Store>,
    /// Set before the run begins, if it is live or takes pushes.
    pub clock: Arc<OnceLock<Clock>>,
}

impl Processor for Publish {
    type Input = Message;

    fn message(&mut self, _: usize, message: Message, _: &mut Output) -> Result<()> {
        let seq = self.feed.last_seq() + 1;
        let mut map = None;
        if let Message::Frame(frame) = &message {
            map = frame.attention.clone();
            self.feed.stills.keep(seq, &frame.picture)?;
        }
        if let Some(now) = self.clock.get().and_then(Clock::now).filter(|_| message.kind() != Kind::Notices) {
            *lock(&self.feed.delay) = Some(now.since(message.end()).as_secs_f64());
        }
        let item = Some(convert::item(&message, &self.feed.name, seq));
        let message = SubscribeResponse { run: String::new(), seq, item };
        if self.feed.is_stored {
            self.store.append(&self.run, &self.feed.name, &message)?;
        }
        self.feed.push(Entry { message, map: map.filter(|map| !map.marks.is_empty()) });
        Ok(())
    }

    fn advance(&mut self, bound: Time, _: &mut Output) -> Result<()> {
        self.feed.advance(bound);
        Ok(())
    }
}

/// Turns gaze into events for the stretches that have no position. Given frames too, it also finds those before
/// the first sample and after the last.
#[derive(Default)]
pub struct Losses {
    last: Option<Time>,
    lost_since: Option<Time>,
    shown_until: Option<Time>,
}

impl Losses {
    fn end(&mut self, end: Time, out: &mut Output) {
        if let Some(start) = self.lost_since.take().filter(|&start| end.since(start) >= SHORTEST_LOSS) {
            out.emit(Event::new(start..end, "lost"));
        }
    }
}

impl Processor for Losses {
    type Input = Message;

    fn message(&mut self, _: usize, message: Message, out: &mut Output) -> Result<()> {
        let Message::Gaze(sample) = message else {
            self.last.get_or_insert(message.time());
            self.shown_until = Some(message.end());
            return Ok(());
        };
        let gap_from = self.last.replace(sample.time).filter(|&last| sample.time.since(last) > LONGEST_STEP);
        self.lost_since = self.lost_since.or(gap_from).or(sample.position.is_none().then_some(sample.time));
        if sample.position.is_some() {
            self.end(sample.time, out);
        }
        Ok(())
    }

    fn advance(&mut self, bound: Time, out: &mut Output) -> Result<()> {
        out.advance(self.lost_since.or(self.last).unwrap_or(bound));
        Ok(())
    }

    fn finish(&mut self, out: &mut Output) -> Result<()> {
        let last = self.last.unwrap_or_default();
        let later_end = self.shown_until.filter(|end| end.since(last) > LONGEST_STEP);
        self.lost_since = self.lost_since.or(later_end.and(self.last));
        self.end(later_end.unwrap_or(last), out);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use scanpath_engine::data::{Gaze, Point, Size};

    #[test]
    fn blinks_and_silences_are_losses_but_a_flicker_is_not() {
        let samples = [
            (0, true),
            (10, false),
            (20, true),
            (30, false),
            (130, true),
            (900, true),
            (910, false),
            (990, false),
        ];
        let gaze = |(millis, is_seen): (i64, bool)| {
            let position = is_seen.then_some(Point { x: 1.0, y: 1.0 });
            (0, Gaze::new(Time::from_nanos(millis * 1_000_000), position, Size::new(2, 2)).into())
        };
        let out =
            Output::of(scanpath_engine::engine::Behaviour::task(Losses::default()), samples.map(gaze).into());
        assert_eq!(
            Vec::from_iter(out.emitted(0).iter().map(|loss: &Event| loss.start.millis())),
            [30, 130, 910]
        );
    }
}
