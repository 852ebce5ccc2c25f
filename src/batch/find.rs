//! Finds the recordings of a batch.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use scanpath_engine::error::{Error, Result};
use scanpath_io::recording::find::search::{self, Access, Listing};
use scanpath_io::recording::folder::is_plain_name;

pub struct Found {
    /// The recording's path relative to the batch's folder, such as `p17/scan-2`.
    pub name: String,
    pub path: PathBuf,
}

/// Lists the recordings in `folder` by name. Whatever lies in `out` is a result, not a recording.
pub fn find(folder: &Path, out: &Path) -> Result<Vec<Found>> {
    let is_result =
        |path: &Path| same_file::is_same_file(path, out).unwrap_or(false) || search::is_batch_results(path);
    let Listing { found, left_out } =
        search::list(folder, &|path| if is_result(path) { Access::Skip } else { Access::Open })?;
    if found.is_empty() {
        return Err(Error::in_file(
            folder,
            "it holds no recordings; give each a folder of its own in it, or use `scanpath run` for one",
        ));
    }
    search::warn_of(&left_out);
    let with_name = |path: PathBuf| {
        let name = path.strip_prefix(folder).unwrap_or(&path).to_str();
        let name = name.ok_or_else(|| Error::in_file(&path, "its name is not UTF-8; rename it"))?;
        Ok(Found { name: name.to_owned(), path })
    };
    found.into_iter().map(|recording| with_name(recording.path)).collect()
}

/// The recording that [`find`] would call `name`.
pub fn named(folder: &Path, name: &str) -> Result<Found> {
    let (name, path) = (name.trim_end_matches('/'), folder.join(name));
    if name.is_empty() || !is_plain_name(name) || path.symlink_metadata().is_err() {
        return Err(Error::in_file(folder, format_args!("it has no recording `{name}`")));
    }
    Ok(Found { name: name.to_owned(), path })
}

/// One of several equal parts of a batch.
/// Part N is part 0, so that counting from 0 and from 1 both cover all.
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
