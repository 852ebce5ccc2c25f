//! Tools for research on recordings.

pub mod inspect;
pub mod synth;
