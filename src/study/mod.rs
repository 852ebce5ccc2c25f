//! Reports, labels of whole studies, data sets, scores and the simulator. Nothing that runs a graph needs them.

pub mod concluding;
pub mod dataset;
mod figure;
mod findings;
pub mod labelling;
pub mod lexicon;
pub mod report;
pub mod score;
pub mod synth;
mod text;
