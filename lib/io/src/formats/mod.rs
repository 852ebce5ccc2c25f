//! Readers of recordings, gaze, signals, events, transcripts and run logs, and writers of results.

pub mod areas;
pub mod events;
mod file_event;
pub mod files;
pub mod foreign;
pub mod gaze;
pub mod log;
pub mod neon;
pub mod pictures;
pub mod pupil_core;
pub mod signal;
pub mod stamps;
pub mod study;
mod tally;
#[cfg(test)]
pub(crate) mod testing;
pub mod text;
pub mod transcript;
pub mod trials;
pub mod unused_keys;
pub mod versions;
pub mod write;
pub mod xdf;

pub use tally::Tally;
pub use text::number::Numbers;
