//! Numbers a camera's pictures, and ends each where the next begins.

use std::sync::Arc;
use std::time::Duration;

use scanpath_engine::data::{Frame, Time};
use scanpath_engine::engine::Output;
use scanpath_io::media::Decoded;

/// A live camera whose frames are up to this far apart is slow, not away.
const SLOWEST: Duration = Duration::from_secs(10);
/// A live camera has a gap where a frame comes after five usual intervals, and after at least this long.
pub const SHORTEST_GAP: Duration = Duration::from_millis(250);

pub struct FrameSequence {
    /// Earlier frames are numbered but not sent.
    from: Time,
    /// The number that the next picture gets.
    pub number: u64,
    /// A frame waits here until the next one says when it ends.
    held: Option<(Time, u64, Decoded)>,
    last_start: Time,
    last_length: Option<Duration>,
    /// No frame may be earlier than this.
    reached: Time,
}

impl FrameSequence {
    pub fn new(from: Time) -> Self {
        Self { from, number: 0, held: None, last_start: Time::MIN, last_length: None, reached: Time::MIN }
    }

    pub fn push(&mut self, time: Time, decoded: Decoded, out: &mut Output) {
        if time < self.reached {
            return out.count_dropped(1, "out-of-order", "frames that went back in time or came too late");
        }
        let interval = time.since(self.last_start);
        if self.held.is_some() || interval <= SLOWEST {
            self.last_length = Some(interval);
        }
        self.release(time, out);
        self.held = Some((time, self.number, decoded));
        self.last_start = time;
        self.reached = time;
        self.number += 1;
    }

    /// As [`Self::push`], but the frame before a gap is not shown all through it, as if nothing had changed.
    pub fn push_live(&mut self, time: Time, decoded: Decoded, out: &mut Output) {
        if self.last_length.is_some_and(|usual| time.since(self.last_start) > SHORTEST_GAP.max(5 * usual)) {
            self.finish(out);
        }
        self.push(time, decoded, out);
    }

    /// Learns that no picture will come before `bound`. A frame that none follows lasts as long as the one
    /// before.
    pub fn advance(&mut self, bound: Time, out: &mut Output) {
        if let Some((time, _, decoded)) = &self.held {
            let length = self.last_length.unwrap_or(decoded.length).max(Duration::from_millis(1));
            if bound < *time + length * 3 / 2 {
                return;
            }
            self.release(*time + length, out);
        }
        self.reached = self.reached.max(bound);
        out.advance(self.reached);
    }

    /// Sends the last frame without ending the stream, so that an error may still follow.
    pub fn finish(&mut self, out: &mut Output) {
        if let Some((time, _, decoded)) = &self.held {
            self.release(
                *time + self.last_length.unwrap_or(decoded.length).max(Duration::from_millis(1)),
                out,
            );
        }
    }

    /// Sends the frame that waits, which ends at `end`.
    pub fn release(&mut self, end: Time, out: &mut Output) {
        let Some((time, number, decoded)) = self.held.take() else { return };
        // A frame before the span leaves its packets to the first one in it, which needs them to be decoded.
        if time >= self.from {
            let coded = decoded.claim_packets().map(Arc::new);
            out.emit(Frame { coded, ..Frame::new(number, time, end, decoded.picture) });
        }
        out.advance(end);
        self.reached = end;
    }
}

#[test]
fn a_frame_ends_with_the_next_or_after_its_usual_length_and_none_goes_back() {
    let mut frames = FrameSequence::new(Time::MIN);
    let mut out = Output::default();
    for (time, bound) in [(0, 0), (100, 0), (50, 20_000), (19_000, 0), (20_000, 0)] {
        frames.push(Time::from_millis(time), Decoded::of(Frame::sample(0, 0, 0).picture), &mut out);
        frames.advance(Time::from_millis(bound), &mut out);
    }
    frames.finish(&mut out);
    let describe = |frame: Arc<Frame>| (frame.number, frame.time.millis(), frame.end.millis());
    let sent = Vec::from_iter(out.emitted(0).into_iter().map(describe));
    assert_eq!((sent, out.dropped()), (vec![(0, 0, 100), (1, 100, 200), (2, 20_000, 20_100)], 2));
}
