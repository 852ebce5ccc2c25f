//! Reads and writes recordings: file formats, media through GStreamer, live devices, and the folders that
//! hold them.

pub mod devices;
pub mod formats;
pub mod media;
pub mod recording;
