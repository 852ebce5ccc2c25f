//! Hashes all that a result depends on.

use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use scanpath_engine::error::{Error, Result};
use scanpath_io::formats::Tally;
use scanpath_io::formats::study::{corrections, examples};
use scanpath_io::formats::write::edits::checksum;
use scanpath_io::recording::corrections::{elsewhere, files_with};
use scanpath_io::recording::folder::{Recording, folders_of, is_hidden};
use scanpath_models::package::KNOWN;
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use crate::operator::definition::Graph;

/// A larger file is known by its size and the time when it was written, since reading a corpus takes hours.
const READ_BYTES: u64 = 1 << 20;

#[derive(Clone, Default)]
pub struct Fingerprint(Sha256);

impl Fingerprint {
    /// Hashes this program's own file, and a graph with its `flags` and all the files and models that it
    /// names.
    pub fn of(graph: &Graph, flags: &[String]) -> Result<Self> {
        let mut print = Self::default();
        let program = std::env::current_exe().and_then(|path| checksum(&path));
        print.add(
            program
                .map_err(|cause| Error::failed(format!("cannot read this program's own file: {cause}")))?,
        );
        KNOWN.iter().for_each(|model| print.add(model.entry()));
        graph.texts.iter().map(|graph| &graph.text).chain(flags).for_each(|text| print.add(text));
        graph.nodes.iter().flat_map(|node| &node.reads).for_each(|path| print.add_files(path));
        let tables =
            graph.nodes.iter().filter_map(|node| node.op.declaration.learns_from.as_ref()?.table.as_ref());
        // A table that cannot be read is reported by each run.
        let examples =
            tables.flat_map(|table| examples::read(table, &mut Tally::default()).unwrap_or_default());
        let named = std::collections::BTreeSet::from_iter(examples.map(|example| example.path));
        named.iter().for_each(|path| print.add_recording(path));
        Ok(print)
    }

    /// Hashes what people have said of a recording: its recording.yaml, those above it, and its corrections,
    /// some of which may be kept `elsewhere`.
    pub fn of_descriptions(recording: &Path, elsewhere: Option<&Path>) -> String {
        let mut print = Self::default();
        print.add_descriptions(recording, elsewhere);
        print.text()
    }

    /// Hashes one file or folder alone.
    pub fn of_file(path: &Path) -> String {
        let mut print = Self::default();
        print.add_files(path);
        print.text()
    }

    /// Returns this fingerprint with `recording` added, as text.
    pub fn with(&self, recording: &Path) -> String {
        let mut print = self.clone();
        print.add_recording(recording);
        print.text()
    }

    fn add_recording(&mut self, recording: &Path) {
        self.add_files(recording);
        let opened = Recording::open(recording).unwrap_or_default();
        opened.manifest.files().for_each(|path| self.add_files(path));
        opened.trial_files().for_each(|path| self.add_files(&path));
        self.add_descriptions(recording, elsewhere());
    }

    fn add_descriptions(&mut self, recording: &Path, elsewhere: Option<&Path>) {
        let opened = Recording::open(recording).unwrap_or_default();
        // A symbolic link brings along the recording.yaml and corrections of the file that it leads to.
        let linked =
            opened.stream_files().flat_map(folders_of).filter_map(|folder| folder.canonicalize().ok());
        let mut folders = std::collections::BTreeSet::from_iter(linked);
        folders.remove(&recording.canonicalize().unwrap_or_default());
        for recording in [recording].into_iter().chain(folders.iter().map(PathBuf::as_path)) {
            let opened = Recording::open(recording).unwrap_or_default();
            let manifests = opened.manifest_file().into_iter().chain(opened.inherited);
            let files =
                manifests.chain(files_with(recording, elsewhere)).filter_map(|file| std::fs::read(file).ok());
            files.filter(|bytes| !bytes.is_empty()).for_each(|bytes| self.add(bytes));
        }
    }

    pub fn text(&self) -> String {
        hex::encode(self.0.clone().finalize())
    }

    fn add(&mut self, part: impl AsRef<[u8]>) {
        self.0.update((part.as_ref().len() as u64).to_le_bytes());
        self.0.update(part);
    }

    /// Adds a file, or all files in a folder. The location of `root` does not matter, and what cannot be read
    /// counts as absent.
    fn add_files(&mut self, root: &Path) {
        let entries = WalkDir::new(root).max_depth(3).follow_links(true).sort_by_file_name().into_iter();
        // Corrections count by what they hold, wherever they are kept.
        let is_left_out = |name: &std::ffi::OsStr| is_hidden(name) || name == corrections::FILE_NAME;
        let shown = entries.filter_entry(|entry| entry.depth() == 0 || !is_left_out(entry.file_name()));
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
