//! A data set's files.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use scanpath_engine::error::{Error, Result};
use scanpath_io::formats::files::remove_folder;
use scanpath_io::formats::text::json_lines;
use scanpath_io::formats::versions::refuse_newer;
use scanpath_io::formats::write::{claim_folder, label_table, npy_header};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use zip::write::SimpleFileOptions;

use crate::run::Dropped;

pub const VERSION: u32 = 1;
const MANIFEST: &str = "dataset.json";
const INDEX: &str = "clips.jsonl";
const WORDS: &str = "words.yaml";
pub const LABELS: &str = "labels.csv";
const CLIPS: &str = "clips";
pub const PLOTS: &str = "plots";

/// What all clips of a data set have in common. Sizes are width, then height.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Shape {
    pub frames: usize,
    pub size: [u32; 2],
    pub map_size: [u32; 2],
}

#[derive(Serialize, Deserialize)]
pub struct DatasetManifest {
    pub version: u32,
    #[serde(flatten)]
    pub shape: Shape,
    /// The graph's text, and what `--set` changed in it.
    pub graph: String,
    pub settings: Vec<String>,
    pub dropped: Dropped,
    /// What redaction removed; `None` if there was no redaction.
    #[serde(default)]
    pub redacted: Option<Dropped>,
    /// Whether recordings and patients have pseudonyms; `None` if the data set does not say.
    #[serde(default)]
    pub pseudonyms: Option<bool>,
    /// The hash of the label table as it was written, which shows later edits.
    #[serde(default)]
    pub labels_sha256: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Clip {
    pub file: String,
    pub recording: String,
    pub patient: Option<String>,
    pub start: f64,
    pub end: f64,
    pub class: String,
    pub words: Vec<String>,
    pub gaze_coverage: f64,
    pub frame_numbers: Vec<u64>,
}

/// Builds a data set beside its folder, so that the one in it stays whole until the new one is.
pub struct Store {
    folder: PathBuf,
    pub partial: PathBuf,
    index: File,
    labels: File,
    /// The label file that the build reads.
    given_labels: Option<PathBuf>,
    _claim: File,
}

/// Refuses a folder that holds anything but a data set, or the beginning of one.
fn guard(folder: &Path) -> Result<()> {
    let entries = match fs::read_dir(folder) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(()),
        entries => entries.map_err(|cause| Error::in_file(folder, cause))?,
    };
    let is_a_data_set = folder.join(INDEX).is_file();
    let is_ours = |name: &std::ffi::OsStr| {
        [MANIFEST, INDEX, WORDS, LABELS, CLIPS, PLOTS].iter().any(|ours| name == *ours)
    };
    match entries.flatten().find(|entry| !is_a_data_set || !is_ours(&entry.file_name())) {
        Some(entry) => Err(Error::in_file(
            &entry.path(),
            "this is no part of a data set, and would be lost; choose an empty folder for --out",
        )),
        None => Ok(()),
    }
}

/// Whether a build into `folder` replaces `file`.
pub fn is_inside(folder: &Path, file: &Path) -> bool {
    let whole = |path: &Path| {
        let path = std::path::absolute(path).ok()?;
        path.ancestors()
            .find_map(|known| Some(known.canonicalize().ok()?.join(path.strip_prefix(known).ok()?)))
    };
    let Some((path, folder)) = whole(file).zip(whole(folder)) else { return false };
    let folder = PathBuf::from_iter(folder.components());
    path.starts_with(&folder) || path.starts_with(folder.with_added_extension("partial"))
}

/// Refuses a `private` file in a data set's `folder`, which is passed on, and is replaced as a whole.
pub fn refuse_inside(folder: &Path, private: &Path) -> Result<()> {
    if is_inside(folder, private) {
        return Err(Error::in_file(private, "it is private, so keep it outside the data set's folder"));
    }
    Ok(())
}

pub fn labels_sha256(folder: &Path) -> Option<String> {
    fs::read(folder.join(LABELS)).ok().map(|bytes| hex::encode(Sha256::digest(bytes)))
}

/// Refuses a data set whose label table has been edited, unless the build reads that table or a copy.
fn guard_corrections(folder: &Path, given: Option<&Path>) -> Result<()> {
    let manifest = fs::read(folder.join(MANIFEST))
        .ok()
        .and_then(|text| serde_json::from_slice::<DatasetManifest>(&text).ok());
    let path = folder.join(LABELS);
    let now = labels_sha256(folder);
    let is_edited = now.is_some() && manifest.is_some_and(|manifest| manifest.labels_sha256 != now);
    if is_edited && given.and_then(|given| fs::read(given).ok()) != fs::read(&path).ok() {
        return Err(Error::in_file(
            &path,
            "its corrections would be lost; give it as --labels, or delete it",
        ));
    }
    Ok(())
}

impl Store {
    pub fn create(folder: &Path, word_lists: &str, given_labels: Option<&Path>) -> Result<Self> {
        let folder = folder.canonicalize().unwrap_or_else(|_| folder.components().collect());
        let partial = folder.with_added_extension("partial");
        let claim = guard(&folder).and_then(|()| claim_folder(&partial))?;
        guard(&partial)?;
        guard_corrections(&folder, given_labels)?;
        guard_corrections(&partial, given_labels)?;
        if let Some(given) = given_labels.filter(|given| is_inside(&partial, given)) {
            return Err(Error::in_file(given, "a build empties that folder first, so give --labels a copy"));
        }
        let start = || {
            // The folder itself holds the claim, so it stays.
            for entry in fs::read_dir(&partial)? {
                let path = entry?.path();
                if path.is_dir() { remove_folder(&path) } else { fs::remove_file(&path) }?;
            }
            fs::create_dir_all(partial.join(CLIPS))?;
            let index = File::create(partial.join(INDEX))?;
            let mut labels = File::create(partial.join(LABELS))?;
            labels.write_all(label_table::HEADER.as_bytes())?;
            fs::write(partial.join(WORDS), word_lists).map(|()| (index, labels))
        };
        let (index, labels) = start().map_err(|cause| Error::writing(&partial, cause))?;
        Ok(Self {
            folder,
            partial,
            index,
            labels,
            given_labels: given_labels.map(Path::to_owned),
            _claim: claim,
        })
    }

    pub fn clip_file(recording: usize, clip: usize) -> String {
        format!("{CLIPS}/{recording:05}-{clip:05}.npz")
    }

    /// Lists clips whose arrays have been written.
    pub fn add(&mut self, clips: &[Clip]) -> Result<()> {
        let lines: String = clips.iter().map(|clip| format!("{}\n", serde_json::json!(clip))).collect();
        self.index
            .write_all(lines.as_bytes())
            .map_err(|cause| Error::writing(&self.partial.join(INDEX), cause))
    }

    pub fn add_labels(&mut self, lines: &[u8]) -> Result<()> {
        self.labels.write_all(lines).map_err(|cause| Error::writing(&self.partial.join(LABELS), cause))
    }

    pub fn describe(&self, manifest: &DatasetManifest) -> Result<()> {
        let path = self.partial.join(MANIFEST);
        fs::write(&path, format!("{:#}\n", serde_json::json!(manifest)))
            .map_err(|cause| Error::writing(&path, cause))
    }

    pub fn discard(self) -> Result<()> {
        remove_folder(&self.partial).map_err(|cause| Error::writing(&self.partial, cause))
    }

    pub fn put_in_place(self) -> Result<()> {
        guard(&self.folder)?;
        guard_corrections(&self.folder, self.given_labels.as_deref())?;
        let moved = remove_folder(&self.folder).and_then(|()| fs::rename(&self.partial, &self.folder));
        moved.map_err(|cause| Error::writing(&self.folder, cause))
    }
}

/// Writes a clip's RGB bytes and its maps as an .npz file.
pub fn write_arrays(path: &Path, shape: Shape, frames: &[u8], maps: &[f32]) -> Result<()> {
    let [[width, height], [across, down]] =
        [shape.size, shape.map_size].map(|size| size.map(|side| side as usize));
    let arrays = [
        ("frames.npy", npy_header("|u1", &[shape.frames, height, width, 3]), frames),
        ("maps.npy", npy_header("<f4", &[shape.frames, down, across]), bytemuck::cast_slice(maps)),
    ];
    let write = || -> io::Result<()> {
        let mut archive = zip::ZipWriter::new(BufWriter::new(File::create(path)?));
        for (name, header, values) in arrays {
            let options =
                SimpleFileOptions::default().compression_level(Some(2)).large_file(values.len() > 1 << 31);
            archive.start_file(name, options)?;
            archive.write_all(&header)?;
            archive.write_all(values)?;
        }
        archive.finish()?.flush()
    };
    write().map_err(|cause| Error::writing(path, cause))
}

pub fn read(folder: &Path) -> Result<(DatasetManifest, Vec<Clip>)> {
    let path = folder.join(MANIFEST);
    let text = fs::read(&path).map_err(|cause| {
        Error::in_file(&path, format!("{cause}; `scanpath dataset build` makes a data set"))
    })?;
    let damaged = |cause| Error::in_file(&path, format!("it is damaged: {cause}"));
    let fields: serde_json::Value = serde_json::from_slice(&text).map_err(damaged)?;
    refuse_newer(&fields, VERSION).map_err(|fault| Error::in_file(&path, fault))?;
    Ok((
        serde_json::from_value(fields).map_err(damaged)?,
        json_lines::read::<Clip, _>(&folder.join(INDEX), Ok)?,
    ))
}
