//! What a user can say about a build.

use std::path::PathBuf;
use std::sync::Arc;

use scanpath_engine::graph::GraphText;
use scanpath_models::compute::DeviceChoice;

use crate::study::lexicon::WordLists;

pub struct Settings {
    pub graph: GraphText,
    pub overrides: Vec<String>,
    pub labels: Option<PathBuf>,
    pub lists: Arc<WordLists>,
    pub speaker: Option<String>,
    pub device: DeviceChoice,
    pub redacts: bool,
    pub gives_pseudonyms: bool,
    /// The file of names to redact, and the table of pseudonyms.
    pub names: Option<PathBuf>,
    pub pseudonyms: Option<PathBuf>,
    /// The folder in which transcripts are kept.
    pub transcripts: PathBuf,
}
