//! Data sets of clips and their captions. docs/datasets.md describes the format.

pub mod build;
mod clips;
pub mod plots;
mod recordings;
pub mod stats;
mod store;
