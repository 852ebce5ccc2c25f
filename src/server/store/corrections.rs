//! The table in which a store may hold corrections, until they have been moved into their recordings.

use std::path::PathBuf;

use rusqlite::Row;
use scanpath_engine::error::Result;
use scanpath_io::formats::study::corrections::Change;

use super::{Store, from_json};

impl Store {
    /// The file for the corrections of a `run` that has no recording, if the store is on a disk.
    pub fn corrections_of(&self, run: &str) -> Option<PathBuf> {
        self.folder.as_ref().map(|(folder, _)| folder.join("corrections").join(format!("{run}.jsonl")))
    }

    pub fn corrected_recordings(&self) -> Result<Vec<String>> {
        let query = "SELECT DISTINCT recording FROM corrections ORDER BY 1";
        self.with("read", |store| store.prepare_cached(query)?.query_map([], |row| row.get(0))?.collect())
    }

    /// The stored changes of `recording`, the oldest first.
    pub fn old_changes(&self, recording: &str) -> Result<Vec<Change>> {
        let query = "SELECT key, value, made_at FROM corrections WHERE recording = ? ORDER BY id";
        let change = |row: &Row| Ok(Change::new(row.get(0)?, from_json(row, 1)?, row.get(2)?));
        self.with("read", |store| store.prepare_cached(query)?.query_map([recording], change)?.collect())
    }

    pub fn forget_old_changes(&self, recording: &str) -> Result<()> {
        let statement = "DELETE FROM corrections WHERE recording = ?";
        self.with("write to", |store| store.execute(statement, [recording]).map(drop))
    }
}
