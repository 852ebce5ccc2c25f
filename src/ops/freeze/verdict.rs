//! What the ways of telling a freeze have in common.

use crate::data::{Picture, Time};
use crate::error::Result;

/// What a frame shows about the stretch of frozen frames that it may belong to.
pub enum Verdict {
    /// Any stretch ended at this time, and none has begun.
    Live(Time),
    /// Any stretch ended at this time, and one may begin with this frame.
    New(Time),
    /// It goes on, or begins with this frame.
    Frozen,
    /// It is too early to say.
    Open,
}

/// A stretch may outlive movement in this many frames after its first.
pub const YOUNG: u32 = 8;

pub trait Judge: Send {
    /// All that it needs of a picture.
    fn look(&self, picture: &Picture) -> Result<Vec<f32>>;

    /// Whether three frames in a row end any stretch that is no longer young at the second.
    fn shows_movement(&self, seen: [&[f32]; 3]) -> bool;

    fn judge(&mut self, time: Time, seen: Vec<f32>) -> Verdict;
}
