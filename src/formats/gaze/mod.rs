//! Reads gaze files, in their own clocks and units.

mod neon;
mod order;
mod plain;

use std::path::Path;

pub use order::InOrder;

use super::Dropped;
use crate::data::Time;
use crate::error::Result;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Sample {
    pub time: Time,
    /// `None` where the tracker lost the eye.
    pub position: Option<[f64; 2]>,
    pub pupil: Option<f64>,
}

pub trait Samples: Send {
    /// The next sample, or `None` at the end.
    fn next(&mut self, dropped: &mut Dropped) -> Result<Option<Sample>>;
}

/// What a file's times count from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Clock {
    /// The first frame.
    Recording,
    /// Some instant of the tracker's, which also stamps the frames.
    Tracker,
}

pub struct GazeFile {
    pub clock: Clock,
    /// In the order of the file.
    pub samples: Box<dyn Samples>,
}

/// Opens a gaze file or a vendor's folder.
pub fn open(path: &Path) -> Result<GazeFile> {
    if path.is_dir() {
        neon::open(super::neon::parts(path, "gaze")?)
    } else if super::neon::stream_of(path) == Some("gaze") {
        neon::open(vec![path.to_owned()])
    } else {
        plain::open(path)
    }
}
