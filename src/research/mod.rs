//! Tools for research on recordings.

pub mod dataset;
pub mod inspect;
pub mod lexicon;
pub mod said;
pub mod score;
pub mod synth;
