//! Records what the latest batch was asked to do, so that a report can tell current results from stale ones.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use scanpath_engine::error::{Error, Result};
use scanpath_io::recording::corrections::elsewhere;
use serde::{Deserialize, Serialize};

use super::results::{OWN, Results};
use crate::run::Fingerprint;

const FILE_NAME: &str = "latest.json";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct Latest {
    version: u32,
    /// The fingerprint of everything except the recordings.
    settings: String,
    /// Where the recordings were.
    folder: PathBuf,
    /// The folder of `--corrections`.
    corrections: Option<PathBuf>,
    recordings: BTreeSet<String>,
}

impl Results {
    fn latest(&self) -> Result<Option<Latest>> {
        let path = self.0.join(OWN).join(FILE_NAME);
        let Ok(bytes) = fs::read(&path) else { return Ok(None) };
        let latest = serde_json::from_slice(&bytes).ok().filter(|latest: &Latest| latest.version <= VERSION);
        latest.map(Some).ok_or_else(|| {
            Error::in_file(&path, "it is damaged, or from a later scanpath; run the batch again")
        })
    }

    /// Records that a batch with these `settings` has `recordings` in `folder`. Unless `are_all` is set, the
    /// previous batch's recordings stay on the list.
    pub fn set_latest(
        &self,
        settings: String,
        folder: PathBuf,
        mut recordings: BTreeSet<String>,
        are_all: bool,
    ) -> Result<()> {
        let own = self.0.join(OWN);
        let save = || -> io::Result<()> {
            let lock = File::create(own.join("latest.lock"))?;
            lock.lock()?;
            let before = self.latest().ok().flatten().filter(|before| !are_all && before.folder == folder);
            recordings.extend(before.into_iter().flat_map(|before| before.recordings));
            let new = own.join("latest.new");
            let corrections = elsewhere().map(Path::to_owned);
            let latest = Latest { version: VERSION, settings, folder, corrections, recordings };
            fs::write(&new, serde_json::to_vec(&latest)?)?;
            fs::rename(new, own.join(FILE_NAME))
        };
        save().map_err(|cause| Error::writing(&own, cause))
    }

    /// Why each recording has no current result, among those of the latest batch and those that were `found`.
    pub fn stale(&self, found: &[String]) -> Result<BTreeMap<String, String>> {
        let latest = self.latest()?;
        // A copy of the results may lack the batch's own records.
        let written = |name: &&String| {
            self.0.join(name).join(super::results::STAMP).metadata().and_then(|it| it.modified()).ok()
        };
        let newest = || found.iter().max_by_key(written).and_then(|name| self.stamp(name).ok()??.settings);
        let settings = latest.as_ref().map(|latest| latest.settings.clone()).or_else(newest);
        let failures = self.failures();
        let why = |name: &String| {
            let stamp = self.stamp(name).ok().flatten();
            if latest.as_ref().is_some_and(|latest| !latest.recordings.contains(name)) {
                return Some("it is not among the recordings of the latest batch".to_owned());
            } else if let Some(error) = failures.get(name) {
                return Some(format!("its run failed: {error}"));
            }
            let Some(stamp) = stamp else {
                return latest.is_some().then(|| "the latest batch has not reached it".to_owned());
            };
            if stamp.settings != settings {
                return Some(
                    "its results are of other settings than the latest batch's; run that again".to_owned(),
                );
            }
            let latest = latest.as_ref()?;
            let recording = Some(latest.folder.join(name)).filter(|path| path.exists())?;
            let now = Fingerprint::of_descriptions(&recording, elsewhere().or(latest.corrections.as_deref()));
            (stamp.descriptions != Some(now)).then(|| {
                "its corrections or recording.yaml have changed since its run; run the batch again".to_owned()
            })
        };
        let listed = latest.iter().flat_map(|latest| &latest.recordings);
        let unlisted_failures = failures.keys().filter(|_| latest.is_none());
        let names = BTreeSet::from_iter(found.iter().chain(listed).chain(unlisted_failures));
        Ok(names.into_iter().filter_map(|name| Some((name.clone(), why(name)?))).collect())
    }
}
