//! Builds and reads the GStreamer pipelines of inputs.

pub mod build;
pub mod hardware;
pub mod rtsp;
pub mod tap;
pub mod track;
pub mod wakeup;
