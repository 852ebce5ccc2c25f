//! Repairs what GStreamer's demuxers get wrong, so that a file has the frames and times that FFmpeg shows.

pub mod ledger;
pub mod marks;
pub mod mp4;
pub mod repairs;
pub mod segments;
pub mod times;
pub mod transport;
pub mod truncation;
