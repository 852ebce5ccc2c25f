//! Models that say what is at a place in a picture.

pub mod asking;
pub mod classifier;
pub mod context;
pub mod describing;
pub mod image_text;
pub mod labeller;
pub mod names;
pub mod naming;
pub mod patches;
mod refining;
pub mod things;
pub mod vectors;
mod view_store;
mod vocabulary;
