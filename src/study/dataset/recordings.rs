//! Finds and names the recordings that go into a data set.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use scanpath_engine::config::nearest;
use scanpath_engine::data::Time;
use scanpath_engine::error::{Error, Result};
use scanpath_engine::notices::quietly;
use scanpath_engine::terminal;
use scanpath_io::formats::study::corrections::Correction;
use scanpath_io::formats::study::labels::{self, Labels};
use scanpath_io::recording::find::search::{self, Access, Listing};
use scanpath_io::recording::{Sources, is_usual};

/// How many folders of its path a recording's name may have.
const MOST_FOLDERS: usize = 64;

#[derive(Default)]
pub struct Named {
    /// What the user calls it. It goes into a data set only if it has no pseudonym.
    pub name: String,
    pub path: PathBuf,
    pub labels: Labels,
    pub pseudonym: Option<String>,
    pub patient_pseudonym: Option<String>,
}

impl Named {
    /// What the data set calls it.
    pub fn stored_name(&self) -> &str {
        self.pseudonym.as_deref().unwrap_or(&self.name)
    }

    /// What the data set calls its patient.
    pub fn stored_patient(&self) -> Option<&str> {
        self.patient_pseudonym.as_deref().or(self.labels.patient.throughout())
    }

    /// Gives it the captions and classes that people have corrected in the recording, whatever its labels
    /// say.
    pub fn take_corrected_captions(&mut self) {
        // A recording that cannot be opened is reported when its turn comes.
        let Ok(sources) = quietly(|| Sources::of(&self.path)) else { return };
        for correction in &sources.corrections.all {
            let Correction::Caption { stream, start, end, class, text } = correction else { continue };
            let [start, end] = [*start, *end].map(|seconds| Time::from_seconds(seconds).unwrap_or_default());
            if is_usual(stream) {
                self.labels.caption.overrule(start..end, text.to_lowercase());
                if !class.is_empty() {
                    self.labels.class.overrule(start..end, class.to_lowercase());
                }
            }
        }
    }

    /// Its path as it was typed, and its folder with any of those above, also where links lead.
    pub fn ways_to_name(&self) -> BTreeSet<String> {
        let mut ways = BTreeSet::from([labels::key(&self.path.to_string_lossy())]);
        for whole in [std::path::absolute(&self.path), self.path.canonicalize()].into_iter().flatten() {
            ways.extend((1..whole.iter().count()).map(|depth| labels::key(&tail(&whole, depth))));
            ways.insert(labels::key(&whole.to_string_lossy()));
        }
        ways
    }
}

/// The last `depth` folders of `path`.
fn tail(path: &Path, depth: usize) -> String {
    let whole = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let parts = Vec::from_iter(whole.iter().map(|part| part.to_string_lossy()));
    parts[parts.len().saturating_sub(depth)..].join("/")
}

/// `path` itself, unless it is a folder with no video that holds recordings.
fn recordings_at(path: &Path) -> Result<Vec<PathBuf>> {
    if path.is_file() || (path.read_dir().is_ok() && search::has_video_file(path)) {
        return Ok(vec![path.to_owned()]);
    }
    let access = |path: &Path| if search::is_batch_results(path) { Access::Skip } else { Access::Open };
    let Listing { found, left_out } = search::list(path, &access)?;
    let (found, without_video): (Vec<_>, Vec<_>) = found.into_iter().partition(search::Found::may_have_video);
    if found.is_empty() {
        // If its recording.yaml names a video that is missing, the run says so.
        return match search::examine(path).filter(search::Found::may_have_video) {
            Some(itself) => Ok(vec![itself.path]),
            None => Err(Error::in_file(path, "it holds neither a video nor recordings")),
        };
    }
    search::warn_of(&left_out);
    for recording in without_video {
        terminal::warn(format_args!("{} is left out: it holds no video", recording.path.display()));
    }
    Ok(found.into_iter().map(|recording| recording.path).collect())
}

/// Each is named by its folder.
/// Where two would have one name, all get as many folders above as tell them apart.
pub fn find(paths: &[PathBuf]) -> Result<Vec<Named>> {
    let paths = paths.iter().map(|path| recordings_at(path)).collect::<Result<Vec<_>>>()?.concat();
    let mut seen = BTreeMap::new();
    for path in &paths {
        if let Some(first) =
            seen.insert(path.canonicalize().map_err(|cause| Error::in_file(path, cause))?, path)
        {
            return Err(Error::in_file(
                path,
                format!("it is the same recording as {}; give it once", first.display()),
            ));
        }
    }
    let keys = |depth| BTreeSet::from_iter(paths.iter().map(|path| labels::key(&tail(path, depth))));
    let depth = (1..MOST_FOLDERS)
        .find(|&depth| keys(depth).len() == paths.len())
        .ok_or_else(|| Error::input("two recordings' paths differ only in letter case; rename one"))?;
    Ok(paths.into_iter().map(|path| Named { name: tail(&path, depth), path, ..Named::default() }).collect())
}

/// Adds each of `labels` to the one recording that its name fits. `replaced` is their file, if the build
/// replaces it.
pub fn label(
    recordings: &mut [Named],
    labels: impl IntoIterator<Item = (String, Labels)>,
    replaced: Option<&Path>,
) -> Result<()> {
    let mut called = BTreeMap::<String, Vec<usize>>::new();
    for (index, recording) in recordings.iter().enumerate() {
        for name in recording.ways_to_name() {
            called.entry(name).or_default().push(index);
        }
    }
    // A recording's own name wins over the same name at the end of another's link.
    for (index, recording) in recordings.iter().enumerate() {
        called.insert(labels::key(&recording.name), vec![index]);
    }
    let mut unknown = Vec::new();
    for (name, labels) in labels {
        let Some(&[index]) = called.get(&name).map(Vec::as_slice) else {
            unknown.push(name);
            continue;
        };
        recordings[index].labels.merge(labels).map_err(|fault| {
            Error::input(format!(
                "the label file has `{name}` under two names, and {fault}; keep one of the rows"
            ))
        })?;
    }
    if let Some(first) = unknown.first() {
        if let Some(table) = replaced {
            let fault = format!(
                "its rows for `{first}` would be lost; give that recording too, or give --labels a copy"
            );
            return Err(Error::in_file(table, fault));
        }
        let help = nearest(first, recordings.iter().map(|recording| recording.name.as_str()).take(1000));
        terminal::warn(format_args!(
            "the label file names {} recordings that are not among those given, the first `{first}`; {help}",
            unknown.len()
        ));
    }
    Ok(())
}
