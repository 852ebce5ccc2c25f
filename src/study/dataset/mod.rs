//! Data sets of clips and their captions. docs/datasets.md describes the format.

pub mod build;
mod clips;
mod identity;
mod matching;
mod naming;
pub mod plots;
mod privacy;
mod pseudonym_table;
mod recordings;
pub mod settings;
pub mod stats;
mod store;
mod stored;
mod transcripts;
mod words;
