//! What the ways of telling a freeze have in common.

use scanpath_engine::data::{Picture, Time};
use scanpath_engine::error::Result;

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
/// Frames from one let-pass of movement to the next. Fewer would let a scanner that updates slowly seem frozen.
pub const CALM: u32 = 6;

pub trait Judge: Send {
    /// All that it needs of a picture.
    fn look(&self, picture: &Picture) -> Result<Vec<f32>>;

    /// Whether the step to `now` shows movement. Two such steps, at most [`CALM`] frames apart, end any stretch
    /// that is no longer young at the first.
    fn moves(&self, before: &[f32], now: &[f32]) -> bool;

    fn judge(&mut self, time: Time, seen: Vec<f32>) -> Verdict;
}
