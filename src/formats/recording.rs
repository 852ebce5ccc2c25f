//! Finds the files of a recording.

use std::path::{Path, PathBuf};

use super::neon;
use crate::error::{Error, Result};

/// What sits beside a stream's file without being one: notes, sidecars and backups.
const COMPANIONS: &[&str] = &["yaml", "yml", "md", "bak", "npy", "png", "vtt", "srt", "jsonl", "time"];

/// One file of a video that may have been recorded in several.
#[derive(Debug, Clone)]
pub struct VideoPart {
    pub path: PathBuf,
    /// The tracker's time for each frame, which overrides the container's.
    pub stamps: Option<PathBuf>,
}

#[derive(Debug, Default)]
pub struct Recording {
    pub folder: Option<PathBuf>,
    files: Vec<PathBuf>,
}

/// The files in `folder`, in order of name.
pub(super) fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = std::fs::read_dir(folder).map_err(|cause| Error::in_file(folder, cause))?;
    let mut files: Vec<PathBuf> =
        entries.filter_map(|entry| Some(entry.ok()?.path())).filter(|path| !path.is_dir()).collect();
    files.sort();
    Ok(files)
}

impl Recording {
    pub fn open(folder: &Path) -> Result<Self> {
        if folder.is_file() {
            return Err(Error::in_file(
                folder,
                "a recording is a folder; give single files with --video, --gaze and --audio",
            ));
        }
        Ok(Self { folder: Some(folder.to_owned()), files: files_in(folder)? })
    }

    /// The file of `stream`, which is `video`, `gaze` or `audio`. For a stream in parts, the folder.
    pub fn find(&self, stream: &str) -> Result<Option<PathBuf>> {
        if self.files.iter().any(|file| neon::stream_of(file) == Some(stream)) {
            return Ok(self.folder.clone());
        }
        match self.candidates(stream).collect::<Vec<_>>()[..] {
            [] => Ok(None),
            [only] => Ok(Some(only.clone())),
            [first, second, ..] => Err(Error::input(format!(
                "both {} and {} could be the {stream}; choose one with --{stream}",
                first.display(),
                second.display()
            ))),
        }
    }

    fn candidates(&self, stream: &str) -> impl Iterator<Item = &PathBuf> {
        self.files.iter().filter(move |file| {
            let name = file.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
            let extension = name.strip_prefix(stream).and_then(|rest| rest.strip_prefix('.'));
            extension.is_some_and(|rest| {
                !rest.ends_with('~') && !rest.split('.').any(|part| COMPANIONS.contains(&part))
            })
        })
    }

    /// Every file that holds one of its streams, whether or not a graph reads it.
    pub fn stream_files(&self) -> impl Iterator<Item = &PathBuf> {
        ["video", "gaze", "audio", "transcript"].into_iter().flat_map(|stream| self.candidates(stream))
    }
}

/// The parts of the video at `path`, which is a file or a vendor's folder.
pub fn video_parts(path: &Path) -> Result<Vec<VideoPart>> {
    let files = if path.is_dir() { neon::parts(path, "video")? } else { vec![path.to_owned()] };
    let part = |path: PathBuf| {
        let stamps =
            neon::stream_of(&path).map(|_| path.with_extension("time")).filter(|stamps| stamps.exists());
        VideoPart { path, stamps }
    };
    let parts: Vec<VideoPart> = files.into_iter().map(part).collect();
    match parts.iter().find(|part| part.stamps.is_none()) {
        Some(part) if parts.len() > 1 => Err(Error::in_file(
            &part.path,
            "its .time file is missing, so it cannot be placed among the other parts",
        )),
        _ => Ok(parts),
    }
}
