//! Data sets of clips and their captions. docs/datasets.md describes the format.

pub mod build;
mod clips;
pub mod plots;
mod privacy;
mod recordings;
pub mod settings;
pub mod stats;
mod store;
mod transcripts;
mod words;
