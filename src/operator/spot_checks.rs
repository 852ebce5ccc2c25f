//! Picks four frames a second, for nodes that need the picture only now and then.

use std::ops::Range;

use scanpath_engine::data::{Frame, Time};

const STEP_NANOS: i64 = 250_000_000;

/// Whether a check falls on the frame that is `shown`.
pub fn is_checked(shown: &Range<Time>) -> bool {
    let checks_before = |time: Time| (time - Frame::ROUNDING).nanos().div_euclid(STEP_NANOS);
    checks_before(shown.start) < checks_before(shown.end)
}
