//! Readers of recordings, gaze, signals, events, transcripts and run logs, and writers of results.

pub mod areas;
pub mod clock;
pub mod corrections;
mod cut_number;
pub mod dicom;
pub mod events;
pub mod examples;
mod file_event;
pub mod files;
pub mod gaze;
mod header;
pub mod jpeg;
pub mod json_lines;
pub mod judge;
pub mod labels;
mod lines;
pub mod log;
pub mod looks;
pub mod names;
pub mod neon;
mod number;
pub mod order;
pub mod overview;
pub mod pseudonyms;
pub mod signal;
pub mod stamps;
pub mod still;
mod table;
mod tally;
#[cfg(test)]
mod testing;
mod times;
pub mod transcript;
pub mod write;
pub mod xdf;

pub use number::Numbers;
pub use tally::Tally;
