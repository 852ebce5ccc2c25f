//! A camera's pictures on the recording clock.

pub mod camera;
pub mod pictures;
pub mod reader;
pub mod stored_video;
