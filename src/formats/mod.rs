//! Readers of recordings, gaze, transcripts and run logs, and writers of results.

pub mod clock;
pub mod gaze;
pub mod json_lines;
pub mod labels;
mod lines;
pub mod log;
pub mod manifest;
pub mod neon;
mod number;
pub mod recording;
pub mod stamps;
mod table;
mod tally;
pub mod transcript;
pub mod write;
pub mod xdf;

pub use number::Numbers;
pub use tally::Tally;
