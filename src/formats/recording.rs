//! Finds the files of a recording.

use std::ffi::OsStr;
use std::path::{Component, Path, PathBuf};

use super::manifest::Manifest;
use super::{gaze, neon, stamps};
use crate::error::{Error, Result};

/// How many folders down a recording may lie in a folder of many.
pub const DEPTH: usize = 3;
pub const STREAMS: [&str; 4] = ["video", "gaze", "audio", "transcript"];
/// What sits beside a stream's file without being one: notes, sidecars and backups.
const COMPANIONS: &[&str] = &["yaml", "yml", "md", "bak", "npy", "png", "jsonl", "time", "rttm", "mcap"];
const VIDEOS: &[&str] = &["mp4", "mkv", "mov", "avi", "webm", "m4v", "mpg", "wmv", "ts"];
const GAZE_FILES: &[&str] = &["csv", "tsv", "txt", "asc", "gz", "xdf"];

/// One file of a video that may have been recorded in several.
#[derive(Debug, Clone)]
pub struct VideoPart {
    pub path: PathBuf,
    /// The tracker's time for each frame, which overrides the container's.
    pub stamps: Option<PathBuf>,
}

#[derive(Debug, Default)]
pub struct Recording {
    /// The folder or the run log.
    pub path: Option<PathBuf>,
    pub manifest: Manifest,
    files: Vec<PathBuf>,
}

/// The files in `folder`, in order of name.
pub(super) fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = std::fs::read_dir(folder).map_err(|cause| Error::in_file(folder, cause))?;
    let mut files: Vec<PathBuf> = entries
        .filter_map(|entry| Some(entry.ok()?.path()))
        .filter(|path| !path.is_dir() && !name(path).starts_with('.'))
        .collect();
    files.sort();
    Ok(files)
}

fn name(file: &Path) -> String {
    file.file_name().unwrap_or_default().to_string_lossy().to_lowercase()
}

fn has_extension(file: &Path, extensions: &[&str]) -> bool {
    name(file).rsplit_once('.').is_some_and(|(_, extension)| extensions.contains(&extension))
}

pub fn is_hidden(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
}

/// Whether a recording's `name` leads only down, and through nothing hidden.
pub fn is_plain_name(name: &str) -> bool {
    Path::new(name).components().all(|part| matches!(part, Component::Normal(part) if !is_hidden(part)))
}

pub fn is_a_video(file: &Path) -> bool {
    has_extension(file, VIDEOS)
}

impl Recording {
    pub fn open(folder: &Path) -> Result<Self> {
        if folder.is_file() {
            return Err(Error::in_file(
                folder,
                "a recording is a folder or a run log; give single files with --video, --gaze and --audio",
            ));
        }
        let mut files = files_in(folder)?;
        // Tobii Glasses 2 keeps its files two folders down.
        if folder.join("segments/2").is_dir() {
            return Err(Error::in_file(
                folder,
                "it has several segments; name one of them, such as segments/1",
            ));
        } else if folder.join("segments/1").is_dir() {
            files.extend(files_in(&folder.join("segments/1"))?);
        }
        let manifest =
            files.iter().find(|file| ["recording.yaml", "recording.yml"].contains(&name(file).as_str()));
        let manifest = manifest.map(|path| Manifest::read(path)).transpose()?.unwrap_or_default();
        Ok(Self { path: Some(folder.to_owned()), manifest, files })
    }

    /// The streams that it has files of.
    pub fn streams(&self) -> Vec<&'static str> {
        STREAMS.into_iter().filter(|stream| self.find(stream).map_or(true, |file| file.is_some())).collect()
    }

    /// The file of `stream`, which is `video`, `gaze`, `audio` or `transcript`. For a Neon's parts, the folder.
    pub fn find(&self, stream: &str) -> Result<Option<PathBuf>> {
        if let Some((_, path)) = self.manifest.paths.iter().find(|(named, _)| *named == stream) {
            return Ok(Some(path.clone()));
        }
        if self.files.iter().any(|file| neon::stream_of(file) == Some(stream)) {
            return Ok(self.path.clone());
        }
        match self.candidates(stream)[..] {
            [] => Ok(None),
            [only] => Ok(Some(only.clone())),
            [first, second, ..] => {
                let flag =
                    if stream == "transcript" { String::new() } else { format!("--{stream}, or with ") };
                Err(Error::input(format!(
                    "both {} and {} could be the {stream}; choose one with {flag}`path` in recording.yaml",
                    first.display(),
                    second.display()
                )))
            }
        }
    }

    /// Files named after the stream, or else as a tracker names them, or else that hold such a stream.
    fn candidates(&self, stream: &str) -> Vec<&PathBuf> {
        let is_plain = |file: &Path| {
            let name = name(file);
            let rest = name
                .strip_prefix(stream)
                .and_then(|rest| rest.strip_prefix('.'))
                .filter(|rest| !rest.ends_with('~'));
            let is_other = match stream {
                "transcript" => false,
                "gaze" => has_extension(file, &["vtt", "srt"]),
                _ => has_extension(file, &["vtt", "srt", "csv", "tsv", "txt"]),
            };
            rest.is_some_and(|rest| {
                !rest.split('.').any(|part| COMPANIONS.contains(&part)) && rest != "json" && !is_other
            })
        };
        let is_usual = |file: &Path| match stream {
            "video" => ["world.mp4", "world.mjpeg", "scenevideo.mp4", "fullstream.mp4"]
                .contains(&name(file).as_str()),
            "gaze" => {
                ["gaze_positions.csv", "gazedata.gz", "livedata.json.gz"].contains(&name(file).as_str())
            }
            _ => false,
        };
        let holds_it = |file: &Path| match stream {
            "video" => {
                is_a_video(file)
                    && !["eye", "audio.", "neon sensor"].iter().any(|start| name(file).starts_with(start))
            }
            "gaze" => {
                has_extension(file, GAZE_FILES)
                    && !["eventdata.gz", "imudata.gz", "pupil_positions.csv"].contains(&name(file).as_str())
                    && gaze::is_a_trackers(file)
            }
            _ => false,
        };
        let tests: [&dyn Fn(&Path) -> bool; 3] = [&is_plain, &is_usual, &holds_it];
        let mut found =
            tests.into_iter().map(|test| self.files.iter().filter(|file| test(file)).collect::<Vec<_>>());
        found.find(|files| !files.is_empty()).unwrap_or_default()
    }

    /// Every file that holds one of its streams or their times, whether or not a graph reads it.
    pub fn stream_files(&self) -> impl Iterator<Item = &PathBuf> {
        let times = self
            .files
            .iter()
            .filter(|file| name(file).contains("_timestamps.") || name(file) == "events.csv");
        STREAMS
            .into_iter()
            .flat_map(|stream| self.candidates(stream))
            .chain(self.manifest.files())
            .chain(times)
    }
}

/// The parts of the video at `path`, which is a file or a Neon's folder. `stamps` overrides what lies beside it.
pub fn video_parts(path: &Path, stamps: Option<&Path>) -> Result<Vec<VideoPart>> {
    let mut files = if path.is_dir() { neon::parts(path, "video")? } else { vec![path.to_owned()] };
    // Pupil Core starts a new file whenever its camera has been away.
    if name(path) == "world.mp4" {
        files.extend(
            (1..)
                .map(|part| path.with_file_name(format!("world_{part:03}.mp4")))
                .take_while(|part| part.is_file()),
        );
    }
    let only = files.len() == 1;
    let part = |path: PathBuf| VideoPart {
        stamps: stamps.filter(|_| only).map(Path::to_owned).or_else(|| stamps::beside(&path)),
        path,
    };
    let parts: Vec<VideoPart> = files.into_iter().map(part).collect();
    match parts.iter().find(|part| part.stamps.is_none()) {
        Some(part) if !only => Err(Error::in_file(
            &part.path,
            "its file of time stamps is missing, so it cannot be placed among the other parts",
        )),
        _ => Ok(parts),
    }
}
