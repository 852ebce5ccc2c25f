//! Models that say what a window shows.

pub mod captioner;
pub mod clip;
mod colour;
mod excerpt;
pub mod focus;
mod following;
mod movement;
mod path;
mod wording;
