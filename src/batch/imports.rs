//! The modules that a run's Python nodes imported, which no graph names.

use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

/// Names the file to which a Python node adds a line of JSON for each module of the user's own.
pub const VARIABLE: &str = "SCANPATH_IMPORTS";

#[derive(serde::Serialize, serde::Deserialize, PartialEq, Eq, PartialOrd, Ord)]
pub struct Import {
    path: PathBuf,
    sha256: String,
}

impl Import {
    /// Reads the imports in the file `list`. It is empty if that file is missing, as for a graph with no
    /// Python.
    pub fn listed_in(list: &Path) -> Vec<Self> {
        let lines = std::fs::read_to_string(list).unwrap_or_default();
        let mut all = Vec::from_iter(lines.lines().filter_map(|line| serde_json::from_str(line).ok()));
        all.sort();
        all.dedup();
        all
    }

    pub fn is_unchanged(&self) -> bool {
        std::fs::read(&self.path).is_ok_and(|code| hex::encode(Sha256::digest(code)) == self.sha256)
    }
}
