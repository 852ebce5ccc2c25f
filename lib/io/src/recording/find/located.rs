//! A stream that has been found, with all that it takes to read it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use scanpath_engine::error::Result;

use crate::formats::log::{Channel, Log};
use crate::media::Input;
use crate::recording::corrections::Corrections;
use crate::recording::settings::keys::StreamKeys;
use crate::recording::video::camera::Camera;
use crate::recording::video::reader::CameraReader;

#[derive(Clone)]
pub enum Origin {
    /// An input that can wait.
    Stored(Input),
    Live(Input),
    /// A server's clients send it.
    Pushed,
    Log(Arc<Log>, Channel),
    /// There is no such stream, for the reason given.
    Absent(String),
}

pub struct Located {
    pub origin: Origin,
    /// The node's own keys, with recording.yaml's for what they leave open.
    pub keys: StreamKeys,
    /// For a source of frames, its own camera. For another stream, the camera that it belongs to.
    pub camera: Option<Arc<Camera>>,
    /// The open reader, if the stream is a stored video.
    pub reader: Option<CameraReader>,
    /// For a signal or events: a gaze file whose clock they may share.
    pub gaze: Option<Box<Located>>,
    /// Whether its file was found among the recording's without being named.
    pub is_discovered: bool,
    /// The recordings whose corrections apply to the stream. Later ones override earlier ones.
    pub homes: Vec<Home>,
}

impl Located {
    pub fn new(origin: Origin, keys: StreamKeys) -> Self {
        Self { origin, keys, camera: None, reader: None, gaze: None, is_discovered: false, homes: Vec::new() }
    }

    pub fn of_file(path: &Path, keys: StreamKeys) -> Self {
        Self::new(Origin::Stored(Input::File(path.to_owned())), keys)
    }

    pub fn input(&self) -> Option<&Input> {
        match &self.origin {
            Origin::Stored(input) | Origin::Live(input) => Some(input),
            Origin::Pushed | Origin::Log(..) | Origin::Absent(_) => None,
        }
    }

    /// The stream's file, for a source that reads only files.
    pub fn file(&self) -> Result<&Path> {
        let input = self.input().expect("a run opens no source whose stream is absent or logged");
        input.file().ok_or_else(|| input.fault("this stream must be a file"))
    }
}

/// A recording that has a stream as one of its own, so that its corrections hold for that stream.
#[derive(Clone)]
pub struct Home {
    /// The recording's folder or run log, with symbolic links resolved.
    pub path: PathBuf,
    /// The recording's name for the stream.
    pub stream: String,
    pub corrections: Arc<Corrections>,
}

impl Home {
    /// Whether the stream is one of the recording's usual ones, and so of its usual camera and viewer.
    pub fn is_usual(&self) -> bool {
        is_usual(&self.stream)
    }
}

pub fn is_usual(stream: &str) -> bool {
    crate::recording::settings::keys::SOURCES.iter().any(|(op, _)| *op == stream)
}
