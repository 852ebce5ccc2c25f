//! What a user asks for.

use std::ops::Range;
use std::path::{Path, PathBuf};

use scanpath_engine::data::Time;
use scanpath_engine::error::Result;
use scanpath_engine::graph::{GraphText, ParamChange};
use scanpath_io::recording::AsOf;
use scanpath_models::compute::DeviceChoice;

use crate::operator::definition::Graph;
use crate::ops;

/// What to run a graph on, and where.
#[derive(Clone)]
pub struct Request {
    pub recording: Option<PathBuf>,
    /// The files that `--video`, `--gaze` and `--audio` name, each with its source's operator.
    pub given: Vec<(&'static str, PathBuf)>,
    pub out: PathBuf,
    pub device: DeviceChoice,
    pub span: Range<Time>,
    /// Whether each camera begins with the frame that is shown at the span's start, not with the next.
    pub with_shown_frame: bool,
    pub as_of: AsOf,
    /// The changes of parameters that an earlier run had, to be made again.
    pub param_changes: Vec<ParamChange>,
}

impl Request {
    /// All of a recording, by a graph that writes no files.
    pub fn of(recording: &Path, device: DeviceChoice) -> Self {
        Self {
            recording: Some(recording.to_owned()),
            given: Vec::new(),
            out: PathBuf::new(),
            device,
            span: Time::MIN..Time::MAX,
            with_shown_frame: false,
            as_of: AsOf::default(),
            param_changes: Vec::new(),
        }
    }
}

/// All that it takes to run something, or to read its frames again.
#[derive(Clone)]
pub struct Plan {
    pub graph: GraphText,
    pub overrides: Vec<String>,
    pub request: Request,
}

impl Plan {
    pub fn check(&self) -> Result<Graph> {
        ops::check(&self.graph, &self.overrides)
    }
}
