//! Clocks: how one maps to another, which time stamps to believe, and the clock of a run. See docs/time.md.

pub mod device;
pub mod judge;
pub mod mapping;
pub mod run;
