//! A camera's pictures on the recording clock.

pub mod camera;
pub mod pictures;
pub mod reader;
mod slides;
pub mod stored_video;
