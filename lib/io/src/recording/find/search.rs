//! Finds the recordings in a folder, by one rule for batches, the server and data sets.
//!
//! - A recording is a run log, or a folder with a stream's file, up to [`DEPTH`] folders down. Nothing inside
//!   a recording is another recording.
//! - Where recording.yaml has `trials` or `stimuli`, each of a folder's several gaze files is a recording.
//! - What cannot be opened counts as a recording, so that running it says what is wrong.
//! - A folder whose recording.yaml names only missing files is a study's if it has recordings under it.
//! - Links are followed, except back to a folder above. Hidden names are passed over.

use std::path::{Path, PathBuf};

use scanpath_engine::error::{Error, Result};
use scanpath_engine::terminal;

use crate::formats::log;
use crate::recording::folder::{DEPTH, Recording, is_a_video, is_hidden};

/// The folder in which a batch keeps its own records, among its results.
pub const BATCH_RECORDS: &str = ".batch";

/// What the search may do with a file or folder.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Open,
    /// Look for recordings under the folder, but read none of its own files.
    OnlyBelow,
    Skip,
}

pub struct Found {
    pub path: PathBuf,
    /// Empty for a run log, and for a recording that cannot be opened.
    pub streams: Vec<String>,
    /// Whether it is a folder for which recording.yaml names files, none of which exist.
    lacks_its_files: bool,
}

impl Found {
    fn unopened(path: &Path) -> Self {
        Self { path: path.to_owned(), streams: Vec::new(), lacks_its_files: false }
    }

    pub fn may_have_video(&self) -> bool {
        self.streams.is_empty() || has_video(&self.path, |_| true)
    }
}

#[derive(Default)]
pub struct Listing {
    /// In order of name.
    pub found: Vec<Found>,
    /// The folders with no recording in them, and the videos that are in no recording.
    pub left_out: Vec<PathBuf>,
}

/// The recordings under `folder`, which does not count as one itself.
pub fn list(folder: &Path, access: &dyn Fn(&Path) -> Access) -> Result<Listing> {
    list_below(&[folder], access).map_err(|cause| Error::in_file(folder, cause))
}

/// Lists the last of `folders`, which lead down to it from the top of the search.
fn list_below(folders: &[&Path], access: &dyn Fn(&Path) -> Access) -> std::io::Result<Listing> {
    let entries = folders[folders.len() - 1].read_dir()?.collect::<std::io::Result<Vec<_>>>()?;
    let mut paths: Vec<PathBuf> =
        entries.iter().filter(|entry| !is_hidden(&entry.file_name())).map(|entry| entry.path()).collect();
    paths.sort();
    let mut listing = Listing::default();
    let folder = folders[folders.len() - 1];
    let study = Recording::open(folder).ok().filter(|study| study.manifest.has_trials());
    let participants = study.as_ref().map(Recording::participants).unwrap_or_default();
    let of_trials = Vec::from_iter(study.iter().flat_map(Recording::trial_files));
    for path in paths {
        let is_above = |above: &&Path| same_file::is_same_file(above, &path).unwrap_or(false);
        let itself = match access(&path) {
            Access::Skip => continue,
            _ if path.is_dir() && folders.iter().any(is_above) => continue,
            _ if of_trials.contains(&path) => continue,
            Access::Open if participants.contains(&&path) => Some(Found::unopened(&path)),
            Access::Open => examine(&path),
            Access::OnlyBelow => None,
        };
        if itself.as_ref().is_some_and(|found| !found.lacks_its_files) {
            listing.found.extend(itself);
        } else if path.is_dir() {
            let below = match folders.len() {
                DEPTH.. => Listing::default(),
                _ => list_below(&[folders, &[&path]].concat(), access).unwrap_or_default(),
            };
            // With no recording.yaml of its own, it has only inherited the names of a study's files.
            let has_manifest = Recording::manifest_in(&path).is_some();
            if !below.found.is_empty() {
                listing.found.extend(below.found);
                listing.left_out.extend(below.left_out);
            } else if let Some(found) = itself.filter(|_| has_manifest) {
                listing.found.push(found);
            } else if study.is_none() || !holds_only_areas(&path) {
                listing.left_out.push(path);
            }
        } else if is_a_video(&path) || participants.iter().any(|file| file.extension() == path.extension()) {
            listing.left_out.push(path);
        }
    }
    Ok(listing)
}

fn holds_only_areas(folder: &Path) -> bool {
    let is_areas = |file: &PathBuf| {
        file.extension()
            .is_some_and(|end| ["yaml", "yml", "ias"].iter().any(|own| end.eq_ignore_ascii_case(own)))
    };
    crate::formats::files::files_in(folder).is_ok_and(|files| !files.is_empty() && files.iter().all(is_areas))
}

/// The recording at `path`, if it is one when looked at alone.
pub fn examine(path: &Path) -> Option<Found> {
    if !path.is_dir() {
        return (!path.exists() || log::is_log(path)).then(|| Found::unopened(path));
    }
    let Ok(recording) = Recording::open(path) else { return Some(Found::unopened(path)) };
    if recording.participants().len() > 1 {
        return None;
    }
    let streams: Vec<String> = recording.streams().iter().map(ToString::to_string).collect();
    let is_missing = |stream: &String| matches!(recording.find(stream), Ok(Some(file)) if !file.exists());
    let lacks_its_files = streams.iter().all(is_missing);
    (!streams.is_empty()).then(|| Found { path: path.to_owned(), streams, lacks_its_files })
}

/// A folder that cannot be opened, or that has several videos, counts as having one.
fn has_video(folder: &Path, accept: fn(&Path) -> bool) -> bool {
    let video = Recording::open(folder).and_then(|recording| recording.find("video"));
    video.map_or(true, |video| video.is_some_and(|file| accept(&file)))
}

/// Whether `folder` has a video that exists, as opposed to the name of one for the recordings under it.
pub fn has_video_file(folder: &Path) -> bool {
    has_video(folder, Path::exists)
}

/// Whether a batch has written its results into `folder`. The videos and run logs there are not inputs.
pub fn is_batch_results(folder: &Path) -> bool {
    folder.join(BATCH_RECORDS).is_dir()
}

pub fn warn_of(left_out: &[PathBuf]) {
    for path in left_out {
        terminal::warn(format_args!(
            "{} is left out: a recording is a folder with a stream's file, or a run log",
            path.display()
        ));
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    const NAMES_A_VIDEO: &str = "version: 1\nvideo: { path: scanner.mp4 }\n";

    fn folder_of(files: &[&str]) -> tempfile::TempDir {
        let folder = tempfile::tempdir().unwrap();
        for path in files.iter().map(|file| folder.path().join(file)) {
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(&path, if path.ends_with("recording.yaml") { NAMES_A_VIDEO } else { "x" })
                .unwrap();
        }
        folder
    }

    /// The names of what is found, and of what is left out.
    fn names(folder: &Path, access: &dyn Fn(&Path) -> Access) -> [Vec<String>; 2] {
        let Listing { found, left_out } = list(folder, access).unwrap();
        let name = |path: PathBuf| path.strip_prefix(folder).unwrap().display().to_string();
        [found.into_iter().map(|found| name(found.path)).collect(), left_out.into_iter().map(name).collect()]
    }

    #[test]
    fn recordings_are_found_three_folders_down_but_not_inside_another() {
        let folder = folder_of(&[
            "a/video.mp4",
            "a/inner/video.mp4",
            "b/c/d/video.mp4",
            "b/notes/read.md",
            "e/f/g/h/video.mp4",
            ".hidden/video.mp4",
            "stray.mp4",
            "labels.csv",
        ]);
        let [found, left_out] = names(folder.path(), &|_| Access::Open);
        assert_eq!(found, ["a", "b/c/d"]);
        assert_eq!(left_out, ["b/notes", "e", "stray.mp4"]);
    }

    #[test]
    fn a_study_with_defaults_is_no_recording_but_one_that_lost_its_video_is() {
        let folder = folder_of(&["study/recording.yaml", "study/p1/scanner.mp4", "lost/recording.yaml"]);
        assert_eq!(names(folder.path(), &|_| Access::Open)[0], ["lost", "study/p1"]);
        assert!(!has_video_file(&folder.path().join("study")));
    }

    #[test]
    fn links_are_followed_but_not_in_a_circle() {
        let folder = folder_of(&["a/p1/video.mp4"]);
        let other = folder_of(&["p2/video.mp4"]);
        symlink(folder.path(), folder.path().join("a/up")).unwrap();
        symlink(other.path(), folder.path().join("b")).unwrap();
        symlink("nowhere", folder.path().join("c")).unwrap();
        assert_eq!(names(folder.path(), &|_| Access::Open)[0], ["a/p1", "b/p2", "c"]);
        let no_links = |path: &Path| if path.is_symlink() { Access::Skip } else { Access::Open };
        assert_eq!(names(folder.path(), &no_links)[0], ["a/p1"]);
    }
}
