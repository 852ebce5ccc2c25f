//! Lets `freeze` do without most frames of a picture that moves.
//!
//! Three frames in a row that show movement end any stretch of frozen frames, unless it has only just begun.
//! While such frames come often enough, no freeze can lie between them, and the others need no look. When they
//! fail to come, the frames since are judged after all, even if they must be decoded for that.

use std::collections::VecDeque;
use std::time::Duration;

use super::verdict::{Judge, YOUNG};
use crate::data::{Frame, Picture, Time};
use crate::error::Result;
use crate::media::Foreseen;

/// A judge is shown this many frames before any that a freeze could begin with, to learn how lively they are.
const WARM_UP: usize = 8;
/// The frames that are kept after three that show movement: from the warm-up to the last of the three.
const KEPT: usize = WARM_UP + YOUNG as usize + 2;

/// Whether `frame` is worth decoding in the search for freezes that last at least `shortest`.
pub fn wants(frame: &Foreseen, shortest: Duration) -> bool {
    let length = frame.shown.end.since(frame.shown.start);
    let is_one_of_three = frame.shown.start.nanos().rem_euclid((shortest / 2).as_nanos().max(1) as i64)
        < (length * 13 / 4).as_nanos() as i64;
    let (before, after) = (Time::ZERO + length * (KEPT as u32 + 1), Time::ZERO - length * 3);
    let is_near_a_still = frame.stills.iter().any(|still| still.begins.start < before && still.end > after);
    is_one_of_three || is_near_a_still || frame.follows_a_miss || shortest < length * 2 * (YOUNG + 3)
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
}

impl Waiting {
    pub fn new(frame: &Frame, judge: &dyn Judge) -> Result<Self> {
        let picture = &frame.picture;
        let look = if picture.is_put_off() {
            Look::PutOff(picture.clone())
        } else {
            Look::Taken(judge.look(picture)?)
        };
        Ok(Self { time: frame.time, end: frame.end, is_before_a_gap: false, look })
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
    pub fn push(&mut self, frame: Waiting, stretch: Option<Time>) {
        if self.frames.is_empty() {
            self.earliest = stretch.unwrap_or(frame.time);
        }
        self.frames.push_back(frame);
    }

    /// If the last frames show movement, forgets those that no longer matter. Says whether there were any.
    pub fn shorten(&mut self, judge: &dyn Judge) -> bool {
        let count = self.frames.len();
        let seen = |back| self.frames.get(count.checked_sub(back)?)?.seen();
        let (Some(first), Some(second), Some(third)) = (seen(3), seen(2), seen(1)) else { return false };
        if count < KEPT - WARM_UP || !judge.shows_movement([first, second, third]) {
            return false;
        }
        self.earliest = self.frames[count - (KEPT - WARM_UP)].time;
        self.frames.drain(..count.saturating_sub(KEPT)).len() > 0
    }
}
