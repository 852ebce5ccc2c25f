//! Where a recording's corrections are kept, and which of them hold.

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};
use std::sync::OnceLock;

use scanpath_engine::data::{Rect, Size, Time};
use scanpath_engine::error::{Error, Result};

use super::settings::hiding::Region;
use super::settings::manifest::Manifest;
use crate::formats::study::corrections::{self, Appender, Change, Correction, FILE_NAME};

/// Names the folder of `--corrections`, where that flag is not given.
pub const VARIABLE: &str = "SCANPATH_CORRECTIONS";

/// The folder is global to the process, so that no way of opening a recording can miss it.
static ELSEWHERE: OnceLock<PathBuf> = OnceLock::new();

/// From now on, corrections are also read from under `folder`, and are written only there.
pub fn keep_in(folder: &Path) -> Result<()> {
    let missing =
        |cause| Error::in_file(folder, format_args!("{cause}; the folder of corrections must exist"));
    let real = folder.read_dir().and_then(|_| folder.canonicalize()).map_err(missing)?;
    ELSEWHERE.get_or_init(|| real);
    Ok(())
}

/// The folder that [`keep_in`] was given.
pub fn elsewhere() -> Option<&'static Path> {
    ELSEWHERE.get().map(PathBuf::as_path)
}

/// The files of the corrections of a recording's folder or a run log. New ones go into the last.
pub fn files_of(recording: &Path) -> Vec<PathBuf> {
    files_with(recording, elsewhere())
}

/// What [`files_of`] gives in a process that keeps corrections `elsewhere`.
pub fn files_with(recording: &Path, elsewhere: Option<&Path>) -> Vec<PathBuf> {
    let real = recording.canonicalize().unwrap_or_else(|_| recording.to_owned());
    let own = if real.is_dir() { real.join(FILE_NAME) } else { real.with_added_extension(FILE_NAME) };
    let below_root = PathBuf::from_iter(own.components().filter(|part| matches!(part, Component::Normal(_))));
    let other = elsewhere.map(|folder| folder.join(below_root));
    [own].into_iter().chain(other).collect()
}

/// Every change in `files`, in order.
pub fn changes_in(files: &[PathBuf]) -> Result<Vec<Change>> {
    Ok(files.iter().map(|file| corrections::read(file)).collect::<Result<Vec<_>>>()?.concat())
}

/// Locks the last of `files`, and appends the changes that `decide` returns when given all changes so far.
/// Returns the old and the new changes together.
pub fn add_to(files: &[PathBuf], decide: impl FnOnce(&[Change]) -> Vec<Change>) -> Result<Vec<Change>> {
    let (last, others) = files.split_last().expect("corrections have a file");
    let appender = Appender::open(last)?;
    let mut all = changes_in(others)?;
    all.extend_from_slice(appender.changes());
    let new = decide(&all);
    appender.append(&new)?;
    all.extend(new);
    Ok(all)
}

/// The corrections that hold for a recording, the oldest first.
#[derive(Debug, Default)]
pub struct Corrections {
    pub all: Vec<Correction>,
    /// How many changes have led to them.
    pub changes: usize,
}

fn is_a_region(correction: &Correction) -> bool {
    matches!(correction, Correction::Region { .. })
}

impl Corrections {
    pub fn of(recording: &Path) -> Result<Self> {
        Self::as_of(recording, None)
    }

    /// The corrections after the first `changes` changes, but with today's regions: what is hidden now is
    /// hidden in old runs too.
    pub fn as_of(recording: &Path, changes: Option<usize>) -> Result<Self> {
        let all = changes_in(&files_of(recording))?;
        let now = Self::after(&all);
        let Some(earlier) = changes.and_then(|count| all.get(..count)) else { return Ok(now) };
        let mut then = Self::after(earlier);
        then.all.retain(|correction| !is_a_region(correction));
        then.all.extend(now.all.into_iter().filter(is_a_region));
        Ok(then)
    }

    pub fn after(changes: &[Change]) -> Self {
        let mut seen = HashSet::new();
        let latest = changes.iter().rev().filter(|change| seen.insert(&change.key));
        let mut all = Vec::from_iter(latest.filter_map(|change| change.value.clone()));
        all.reverse();
        Self { all, changes: changes.len() }
    }

    /// The redacted regions, each with its camera's name.
    pub fn regions(&self) -> impl Iterator<Item = (&str, Region)> {
        self.all.iter().filter_map(|correction| {
            let Correction::Region { stream, at: [x, y], size: [width, height], whole } = correction else {
                return None;
            };
            let rect = Rect { x: *x, y: *y, size: Size::new(*width, *height) };
            let frame = whole.map(|[width, height]| Size::new(width, height));
            Some((stream.as_str(), Region { rect, frame }))
        })
    }

    /// Adds the redacted regions, and the gaze's corrected offset and shift, to `manifest`.
    pub fn amend(&self, manifest: &mut Manifest) {
        for (stream, region) in self.regions() {
            if let Some(keys) = manifest.keys_mut(stream, "video") {
                keys.hiding.regions.push(region);
            }
        }
        for correction in &self.all {
            if let Correction::Gaze { stream, offset, shift } = correction
                && let Some(keys) = manifest.keys_mut(stream, "gaze")
            {
                keys.timing.offset = offset.and_then(Time::from_seconds).or(keys.timing.offset);
                keys.gaze.shift = shift.or(keys.gaze.shift);
            }
        }
    }

    /// Counts the corrections by kind, as in "1 area, 2 labels".
    pub fn describe(&self) -> String {
        let noun = |correction: &Correction| match correction {
            Correction::Label { .. } => "label",
            Correction::Caption { .. } => "caption",
            Correction::Area { .. } => "area",
            Correction::Region { .. } => "region",
            Correction::Gaze { .. } => "gaze offset",
        };
        let mut nouns = Vec::from_iter(self.all.iter().map(noun));
        nouns.sort_unstable();
        let counted =
            |same: &[&str]| format!("{} {}{}", same.len(), same[0], if same.len() > 1 { "s" } else { "" });
        Vec::from_iter(nouns.chunk_by(|a, b| a == b).map(counted)).join(", ")
    }
}
