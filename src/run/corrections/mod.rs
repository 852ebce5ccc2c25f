//! Applies people's corrections to a run.

pub mod corrected;
pub mod correcting;
