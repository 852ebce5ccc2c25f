//! Tools for research on recordings.

pub mod synth;
