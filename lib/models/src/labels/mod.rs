//! Models that say what is at a place in a picture.

pub mod asking;
pub mod labeller;
pub mod matching;
pub mod naming;
pub mod patches;
