//! Models that describe a window of video.

pub mod captioner;
pub mod clip;
pub mod describing;
pub mod focus;
