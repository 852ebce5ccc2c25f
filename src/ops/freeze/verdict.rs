//! What the ways of telling a freeze have in common.

use crate::data::{Frame, Time};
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

pub trait Judge: Send {
    fn judge(&mut self, frame: &Frame) -> Result<Verdict>;
}
