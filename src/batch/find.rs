//! Finds the recordings of a batch.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use walkdir::WalkDir;

use crate::error::{Error, Result};
use crate::formats::log;
use crate::formats::recording::{DEPTH, Recording, is_a_video, is_hidden, is_plain_name};
use crate::report;

pub struct Found {
    /// Its place in the folder, such as `p17/scan-2`.
    pub name: String,
    pub path: PathBuf,
}

/// In order of name. Whatever lies in `out` is a result, not a recording.
pub fn find(folder: &Path, out: &Path) -> Result<Vec<Found>> {
    folder.read_dir().map_err(|cause| Error::in_file(folder, cause))?;
    let is_out = |path: &Path| same_file::is_same_file(path, out).unwrap_or(false);
    let walk = WalkDir::new(folder).min_depth(1).max_depth(DEPTH).follow_links(true).sort_by_file_name();
    let mut entries =
        walk.into_iter().filter_entry(|entry| !is_hidden(entry.file_name()) && !is_out(entry.path()));
    let (mut found, mut passed) = (Vec::new(), Vec::<PathBuf>::new());
    while let Some(entry) = entries.next() {
        // What cannot be looked into counts as a recording, whose run will say what is wrong.
        let (path, is_folder) = match &entry {
            Ok(entry) => (entry.path(), entry.file_type().is_dir()),
            Err(error) => (error.path().unwrap_or(folder), false),
        };
        if is_folder && path.join(super::results::OWN).is_dir() {
            entries.skip_current_dir();
        } else if entry.is_err() || if is_folder { holds_streams(path) } else { log::is_log(path) } {
            passed.retain(|above| !path.starts_with(above));
            let name = path.strip_prefix(folder).unwrap_or(path).to_str();
            let name = name.ok_or_else(|| Error::in_file(path, "its name is not UTF-8; rename it"))?;
            found.push(Found { name: name.to_owned(), path: path.to_owned() });
            if is_folder {
                entries.skip_current_dir();
            }
        } else if (is_folder || is_a_video(path)) && passed.iter().all(|above| !path.starts_with(above)) {
            passed.push(path.to_owned());
        }
    }
    if found.is_empty() {
        return Err(Error::in_file(
            folder,
            "it holds no recordings; give each a folder of its own in it, or use `scanpath run` for one",
        ));
    }
    for path in passed {
        report::warn(format_args!(
            "{} is left out: a recording is a folder with a stream's file, or a run log",
            path.display()
        ));
    }
    Ok(found)
}

fn holds_streams(folder: &Path) -> bool {
    Recording::open(folder).map_or(true, |recording| !recording.streams().is_empty())
}

/// The recording that [`find`] would call `name`.
pub fn named(folder: &Path, name: &str) -> Result<Found> {
    let (name, path) = (name.trim_end_matches('/'), folder.join(name));
    if name.is_empty() || !is_plain_name(name) || path.symlink_metadata().is_err() {
        return Err(Error::in_file(folder, format_args!("it has no recording `{name}`")));
    }
    Ok(Found { name: name.to_owned(), path })
}

/// One of several equal parts of a batch. Part N is part 0, so that counting from 0 and from 1 both cover all.
#[derive(Debug, Clone, Copy)]
pub struct Shard {
    index: usize,
    count: usize,
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers = text
            .split_once('/')
            .and_then(|(index, count)| index.parse::<usize>().ok().zip(count.parse::<usize>().ok()));
        let (index, count) = numbers
            .filter(|&(index, count)| count > 0 && index <= count)
            .ok_or("expected I/N with I from 0 to N, such as 3/10")?;
        Ok(Self { index: index % count, count })
    }
}

impl Shard {
    pub fn of<T>(self, all: &[T]) -> impl Iterator<Item = &T> {
        all.iter().skip(self.index).step_by(self.count)
    }
}
