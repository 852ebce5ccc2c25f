//! Finds and names the recordings that go into a data set.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::config::nearest;
use crate::error::{Error, Result};
use crate::formats::labels::{self, Labels};
use crate::formats::pseudonyms::{PATIENT, Pseudonyms, RECORDING};
use crate::recording::search::{self, Access, Listing};
use crate::report;

pub struct Named {
    pub name: String,
    pub path: PathBuf,
    pub labels: Labels,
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
        report::warn(format_args!("{} is left out: it holds no video", recording.path.display()));
    }
    Ok(found.into_iter().map(|recording| recording.path).collect())
}

/// Each is named by its folder.
/// Where two would have one name, all get as many folders above as tell them apart.
pub fn find(paths: &[PathBuf], mut labels: BTreeMap<String, Labels>) -> Result<Vec<Named>> {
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
    let tail = |path: &PathBuf, depth: usize| {
        let whole = std::path::absolute(path).unwrap_or_else(|_| path.clone());
        let parts: Vec<_> = whole.iter().map(|part| part.to_string_lossy()).collect();
        parts[parts.len().saturating_sub(depth)..].join("/")
    };
    let keys = |depth| {
        paths.iter().map(|path| labels::key(&tail(path, depth))).collect::<std::collections::BTreeSet<_>>()
    };
    let depth = (1..64)
        .find(|&depth| keys(depth).len() == paths.len())
        .ok_or_else(|| Error::input("two recordings' paths differ only in letter case; rename one"))?;
    let named = paths.iter().map(|path| {
        let name = tail(path, depth);
        // A label file may give the path as it was typed, or with any of the folders above.
        let mut ways = (depth..64).map(|depth| tail(path, depth)).chain([path.display().to_string()]);
        let labels = ways.find_map(|way| labels.remove(&labels::key(&way))).unwrap_or_default();
        Named { name, path: path.clone(), labels }
    });
    let named: Vec<Named> = named.collect();
    if let Some(first) = labels.keys().next() {
        let help = nearest(first, named.iter().map(|recording| recording.name.as_str()).take(1000));
        report::warn(format_args!(
            "the label file names {} recordings that are not among those given, the first `{first}`; {help}",
            labels.len()
        ));
    }
    Ok(named)
}

/// Gives the labels of recordings that the label file calls by their pseudonyms to their own names.
pub fn by_own_names(
    labels: BTreeMap<String, Labels>,
    pseudonyms: &Pseudonyms,
) -> Result<BTreeMap<String, Labels>> {
    let mut named = BTreeMap::new();
    for (key, labels) in labels {
        if named.insert(pseudonyms.name_of(RECORDING, &key).unwrap_or(&key).to_owned(), labels).is_some() {
            let fault =
                format!("the label file has `{key}` under both its name and its pseudonym; use one of them");
            return Err(Error::input(fault));
        }
    }
    Ok(named)
}

/// Replaces the names of `recordings` and of their patients, and their order, which follows the names.
pub fn rename(recordings: &mut [Named], pseudonyms: &mut Pseudonyms) -> Result<()> {
    for recording in &mut *recordings {
        recording.name = pseudonyms.of(RECORDING, &recording.name)?;
        for patient in recording.labels.patient.values_mut() {
            if pseudonyms.name_of(PATIENT, patient).is_none() {
                *patient = pseudonyms.of(PATIENT, patient)?;
            }
        }
    }
    recordings.sort_by(|a, b| a.name.cmp(&b.name));
    pseudonyms.save()
}
