//! Sums up all that a result depends on.

use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use crate::models::package::KNOWN;
use crate::operator::definition::Graph;
use crate::recording::files::{Recording, is_hidden};

/// A larger file is known by its size and the time when it was written, since reading a corpus takes hours.
const READ_BYTES: u64 = 1 << 20;

#[derive(Clone, Default)]
pub struct Fingerprint(Sha256);

impl Fingerprint {
    /// Of a graph, with the files and models that it names, and `flags`.
    pub fn of(graph: &Graph, flags: &[String]) -> Self {
        let mut print = Self::default();
        print.add(env!("CARGO_PKG_VERSION"));
        KNOWN.iter().for_each(|model| print.add(model.entry()));
        graph.texts.iter().map(|graph| &graph.text).chain(flags).for_each(|text| print.add(text));
        graph.nodes.iter().flat_map(|node| &node.reads).for_each(|path| print.add_files(path));
        print
    }

    /// Of one file or folder alone.
    pub fn of_file(path: &Path) -> String {
        let mut print = Self::default();
        print.add_files(path);
        print.text()
    }

    /// With a recording added.
    pub fn with(&self, recording: &Path) -> String {
        let mut print = self.clone();
        print.add_files(recording);
        if let Ok(opened) = Recording::open(recording) {
            opened
                .manifest
                .files()
                .chain(opened.inherited.iter().map(PathBuf::as_path))
                .for_each(|path| print.add_files(path));
        }
        print.text()
    }

    pub fn text(&self) -> String {
        hex::encode(self.0.clone().finalize())
    }

    fn add(&mut self, part: impl AsRef<[u8]>) {
        self.0.update((part.as_ref().len() as u64).to_le_bytes());
        self.0.update(part);
    }

    /// A file, or all in a folder. Where it lies does not matter, and what cannot be read is as if it were
    /// absent.
    fn add_files(&mut self, root: &Path) {
        let entries = WalkDir::new(root).max_depth(3).follow_links(true).sort_by_file_name().into_iter();
        let shown = entries.filter_entry(|entry| entry.depth() == 0 || !is_hidden(entry.file_name()));
        for entry in shown.flatten().filter(|entry| entry.file_type().is_file()) {
            let Ok(metadata) = entry.metadata() else { continue };
            self.add(entry.path().strip_prefix(root).unwrap_or(root).as_os_str().as_encoded_bytes());
            if metadata.len() <= READ_BYTES {
                self.add(std::fs::read(entry.path()).unwrap_or_default());
            } else {
                let written = metadata.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
                self.add(format!("{} {written:?}", metadata.len()));
            }
        }
    }
}
