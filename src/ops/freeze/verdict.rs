//! What the ways of telling a freeze have in common.

use scanpath_engine::data::{Picture, Time};
use scanpath_engine::error::Result;

/// What a frame shows about the stretch of frozen frames that it may belong to.
pub enum Verdict {
    /// Any stretch ended at this time, and none has begun.
    Live(Time),
    /// Any stretch ended at this time, and one may begin with this frame.
    New(Time),
    /// The frozen stretch goes on, or begins with this frame.
    Frozen,
    /// It is too early to say.
    Open,
}

pub trait Judge: Send {
    /// Extracts the values of `picture` that `judge` needs.
    fn look(&self, picture: &Picture) -> Result<Vec<f32>>;

    fn judge(&mut self, time: Time, seen: Vec<f32>) -> Verdict;
}
