//! Lets `freeze` do without most frames of a picture that moves.
//!
//! A few frames in a row that show movement end any stretch of frozen frames, unless it has only just begun.
//! While such rows come often enough, no freeze can lie between them, and the other frames need no look. When
//! one fails to come, the frames since are judged after all, even if they must be decoded for that.

use std::collections::VecDeque;
use std::time::Duration;

use scanpath_engine::data::{Frame, Picture, Time};
use scanpath_engine::error::Result;
use scanpath_io::media::Foreseen;

use super::verdict::{CALM, Judge, YOUNG};

/// A judge is shown this many frames before any that a freeze could begin with, to learn how lively they are.
const WARM_UP: usize = 8;
/// After a miss, every frame is decoded for this long. A miss costs about as much as five seconds of that.
const AFTER_A_MISS: Duration = Duration::from_secs(60);

/// Whether `frame` is worth decoding in the search for freezes that last at least `shortest`.
pub fn wants(frame: &Foreseen, shortest: Duration) -> bool {
    let length = frame.shown.end.since(frame.shown.start);
    // A miss is a sign of a scanner that shows some pictures twice, for which three in a row are too few.
    let row = length.mul_f64(if frame.since_a_miss.is_some() { 5.25 } else { 3.25 });
    let period = (shortest / 2).as_nanos().max(1) as i64;
    let is_in_a_row = frame.shown.start.nanos().rem_euclid(period) < row.as_nanos() as i64;
    let (before, after) = (Time::ZERO + length * (WARM_UP as u32 + YOUNG + 3), Time::ZERO - length * 3);
    let is_near_a_still = frame.stills.iter().any(|still| still.begins.start < before && still.end > after);
    let is_too_slow = shortest < length * 2 * (YOUNG + 4);
    is_in_a_row
        || is_near_a_still
        || is_too_slow
        || frame.since_a_miss.is_some_and(|since| since < AFTER_A_MISS)
}

enum Look {
    Taken(Vec<f32>),
    PutOff(Picture),
}

/// What `freeze` needs of a frame.
pub struct Waiting {
    pub time: Time,
    pub end: Time,
    /// Whether the camera was away after it.
    pub is_before_a_gap: bool,
    look: Look,
    /// Whether the step to it is known to show movement.
    moves: bool,
}

impl Waiting {
    pub fn new(frame: &Frame, judge: &dyn Judge) -> Result<Self> {
        let picture = &frame.picture;
        let look = if picture.is_put_off() {
            Look::PutOff(picture.clone())
        } else {
            Look::Taken(judge.look(picture)?)
        };
        Ok(Self { time: frame.time, end: frame.end, is_before_a_gap: false, look, moves: false })
    }

    pub fn seen(&self) -> Option<&[f32]> {
        if let Look::Taken(seen) = &self.look { Some(seen) } else { None }
    }

    /// What `judge` sees in it, for which it is decoded now if it has not been.
    pub fn into_seen(self, judge: &dyn Judge) -> Result<Vec<f32>> {
        match self.look {
            Look::Taken(seen) => Ok(seen),
            Look::PutOff(picture) => judge.look(&picture),
        }
    }
}

/// The frames that have not been judged.
#[derive(Default)]
pub struct Backlog {
    pub frames: VecDeque<Waiting>,
    /// While there are any: no stretch that goes on can have begun before this.
    pub earliest: Time,
}

impl Backlog {
    /// `stretch` is where the frozen frames began, as far as they have been judged.
    pub fn push(&mut self, frame: Waiting, stretch: Option<Time>, judge: &dyn Judge) {
        if self.frames.is_empty() {
            self.earliest = stretch.unwrap_or(frame.time);
        }
        let step = self.frames.back().and_then(Waiting::seen).zip(frame.seen());
        let moves = step.is_some_and(|(before, now)| judge.moves(before, now));
        self.frames.push_back(Waiting { moves, ..frame });
    }

    /// If the last frames show movement twice, forgets those that no longer matter. Says whether there were any.
    pub fn shorten(&mut self) -> bool {
        let last = self.frames.iter().enumerate().rev().take(1 + CALM as usize);
        let first_of_two = last.filter(|(_, frame)| frame.moves).nth(1);
        let Some(earliest) = first_of_two.and_then(|(index, _)| index.checked_sub(YOUNG as usize)) else {
            return false;
        };
        self.earliest = self.frames[earliest].time;
        self.frames.drain(..earliest.saturating_sub(WARM_UP)).len() > 0
    }
}
