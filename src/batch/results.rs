//! The folder of a batch's results. Each appears by one rename, so it is whole or absent.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};

use scanpath_cache::short_digest;
use scanpath_engine::error::{Error, Result};
use scanpath_io::formats::files::lower_name;
use scanpath_io::formats::study::looks;
use scanpath_io::formats::write::edits;
use scanpath_io::recording::folder::is_hidden;
use walkdir::WalkDir;

use super::imports::Import;
use super::run_report::StoredNotice;

/// The table of tapped streams. Each result has its own, and the top folder has one that joins them all.
pub const TABLE: &str = "results.jsonl";
pub const STAMP: &str = "batch.json";
/// The folder for locks, each run's log, and unfinished results.
pub(super) const OWN: &str = scanpath_io::recording::find::search::BATCH_RECORDS;
pub const IMPORTS: &str = "imports";
const FAILURE: &str = "failed";
const VERSION: u32 = 1;
const MOST_NOTES: usize = 100;

/// The metadata that is stored with each result.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct Stamp {
    version: u32,
    pub fingerprint: String,
    /// The parts of the fingerprint that a report checks: the graph with its settings, and the recording's
    /// recording.yaml and corrections.
    pub settings: Option<String>,
    pub descriptions: Option<String>,
    /// The device that `--device` resolved to on the machine that ran it.
    pub device: Option<String>,
    /// What the run wrote. Other files in the folder are the user's.
    files: Vec<PathBuf>,
    /// The run's warnings, and what it dropped, as the batch's table has them.
    pub notes: Vec<String>,
    #[serde(default)]
    notices: Vec<StoredNotice>,
    /// The user's own modules that its Python nodes imported.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    imports: Vec<Import>,
}

/// What a result is made from.
pub struct Origin {
    pub fingerprint: String,
    pub settings: String,
    pub descriptions: String,
    pub device: String,
}

/// Why the latest run of a recording failed.
#[derive(serde::Serialize, serde::Deserialize)]
struct Failure {
    version: u32,
    recording: String,
    error: String,
}

pub struct Results(pub PathBuf);

/// Lists the files under `folder` by name, as paths relative to it.
fn files_in(folder: &Path) -> Vec<PathBuf> {
    let files = WalkDir::new(folder)
        .sort_by_file_name()
        .into_iter()
        .flatten()
        .filter(|entry| !entry.file_type().is_dir());
    files.filter_map(|entry| Some(entry.path().strip_prefix(folder).ok()?.to_owned())).collect()
}

fn is_a_log(file: &Path) -> bool {
    file.extension().is_some_and(|end| end.eq_ignore_ascii_case("mcap"))
}

impl Results {
    /// Claims the folder. While the returned file is open, only batches with the same `fingerprint` can use
    /// it, as shards do. Others would replace each other's results.
    pub fn claim(&self, fingerprint: &str) -> Result<File> {
        let own = self.0.join(OWN);
        let claim = || -> io::Result<File> {
            fs::create_dir_all(&own)?;
            let gate = File::create(own.join("claim.lock"))?;
            gate.lock()?;
            let path = own.join("graph.lock");
            let claim = File::options().create(true).read(true).append(true).open(&path)?;
            if claim.try_lock().is_ok() {
                if fs::read(&path)? != fingerprint.as_bytes() {
                    // It fails if no batch has had examples.
                    let _ = fs::remove_dir_all(self.shared_examples());
                }
                fs::write(&path, fingerprint)?;
                claim.unlock()?;
            } else if fs::read(&path)? != fingerprint.as_bytes() {
                return Err(io::Error::other(
                    "a batch with another graph or other settings is writing it; wait for that, or choose \
                     another --out",
                ));
            }
            claim.lock_shared().map(|()| claim)
        };
        claim().map_err(|cause| Error::writing(&self.0, cause))
    }

    /// Claims the folder for changing its results, which no batch may be doing.
    pub fn claim_between_batches(&self) -> Result<File> {
        self.claim(&format!("process {}", std::process::id()))
    }

    /// Renews the table of all from the tables of the results that are in it.
    pub fn collect_again(&self) -> Result<()> {
        #[derive(serde::Deserialize)]
        struct Line {
            recording: String,
        }
        let path = self.0.join(TABLE);
        let Ok(table) = File::open(&path) else { return Ok(()) };
        let mut names = Vec::new();
        for line in serde_json::Deserializer::from_reader(BufReader::new(table)).into_iter::<Line>() {
            let name = line.map_err(|cause| Error::in_file(&path, cause))?.recording;
            if names.last() != Some(&name) {
                names.push(name);
            }
        }
        names.retain(|name| self.0.join(name).join(TABLE).exists());
        self.collect(names.iter().map(String::as_str)).map(drop)
    }

    /// The folder in which runs leave their examples' features for one another.
    pub fn shared_examples(&self) -> PathBuf {
        self.0.join(OWN).join("examples")
    }

    /// The path of a bookkeeping file or folder for the recording `name`, outside its result.
    pub fn own(&self, name: &str, extension: &str) -> PathBuf {
        let readable: String = name.chars().rev().take_while(|&letter| letter != '/').take(40).collect();
        let readable: String = readable.chars().rev().collect();
        self.0.join(OWN).join(format!("{readable}-{}.{extension}", short_digest(name, 6)))
    }

    /// `None` if there is no result. A folder that holds something else is an error, since it must not be
    /// replaced.
    pub fn stamp(&self, name: &str) -> Result<Option<Stamp>> {
        let folder = self.0.join(name);
        if !folder.exists() || folder.read_dir().is_ok_and(|mut entries| entries.next().is_none()) {
            return Ok(None);
        }
        let read = || serde_json::from_slice::<Stamp>(&fs::read(folder.join(STAMP)).ok()?).ok();
        let stamp = read().filter(|stamp| stamp.version <= VERSION).ok_or_else(|| {
            Error::in_file(
                &folder,
                "it is not a result of this version's batches, so it is not replaced; \
                                     move it, or choose another --out",
            )
        })?;
        Ok(Some(stamp))
    }

    /// Whether there is a complete result with this `fingerprint` whose Python imports are unchanged.
    pub fn is_current(&self, name: &str, fingerprint: &str) -> Result<bool> {
        let is_whole = |stamp: &Stamp| {
            stamp.files.iter().all(|file| self.0.join(name).join(file).exists())
                && stamp.imports.iter().all(Import::is_unchanged)
        };
        Ok(self.stamp(name)?.is_some_and(|stamp| stamp.fingerprint == fingerprint && is_whole(&stamp)))
    }

    /// Carries the old result's files that `is_kept` picks into the new result, without overwriting any.
    fn keep(&self, name: &str, is_kept: impl Fn(&Path) -> bool) -> io::Result<()> {
        let old = self.0.join(name);
        let new = self.own(name, "part");
        for file in files_in(&old).into_iter().filter(|file| is_kept(file) && !new.join(file).exists()) {
            let (from, to) = (old.join(&file), new.join(&file));
            fs::create_dir_all(to.parent().unwrap_or(&new))?;
            fs::hard_link(&from, &to).or_else(|_| fs::copy(&from, &to).map(drop))?;
        }
        Ok(())
    }

    /// Clears away what a killed batch left of `name`, whose lock must be held.
    pub fn recover(&self, name: &str) {
        let old = self.own(name, "old");
        // These fail when there is nothing to do, as is usual.
        let _ = fs::rename(&old, self.0.join(name));
        let _ = fs::remove_file(self.own(name, IMPORTS));
        let _ = fs::remove_dir_all(old);
        let _ = fs::remove_dir_all(self.own(name, "part"));
    }

    /// The label tables in the result of `name`, which people may have edited, relative to its folder.
    fn editable_tables(&self, name: &str) -> Result<Vec<PathBuf>> {
        let mut written = self.stamp(name)?.map(|stamp| stamp.files).unwrap_or_default();
        written.retain(|file| {
            lower_name(file) == looks::FILE_NAME || edits::is_remembered(&self.0.join(name).join(file))
        });
        Ok(written)
    }

    pub fn refuse_if_edited(&self, name: &str) -> Result<()> {
        let tables = self.editable_tables(name)?;
        tables.iter().try_for_each(|table| edits::refuse_if_edited(&self.0.join(name).join(table)))
    }

    /// Makes the folder that the run writes to. It holds the earlier run logs, so that a new log gets a
    /// number.
    pub fn begin(&self, name: &str) -> Result<PathBuf> {
        let new = self.own(name, "part");
        fs::create_dir(&new)
            .and_then(|()| self.keep(name, is_a_log))
            .map_err(|cause| Error::writing(&new, cause))?;
        Ok(new)
    }

    pub fn publish(&self, name: &str, origin: Origin, notices: Vec<StoredNotice>) -> Result<Stamp> {
        let new = self.own(name, "part");
        let folder = self.0.join(name);
        let notes = notices.iter().filter_map(StoredNotice::line).take(MOST_NOTES).collect();
        let imports = Import::listed_in(&self.own(name, IMPORTS));
        let mut files = files_in(&new);
        files.retain(|file| !file.file_name().is_some_and(is_hidden));
        let stamp = Stamp {
            version: VERSION,
            fingerprint: origin.fingerprint,
            settings: Some(origin.settings),
            descriptions: Some(origin.descriptions),
            device: Some(origin.device),
            files,
            notes,
            notices,
            imports,
        };
        let tables = self.editable_tables(name)?;
        let written_before = self.stamp(name)?.map(|old| old.files).unwrap_or_default();
        let publish = || -> io::Result<()> {
            fs::write(new.join(STAMP), format!("{:#}\n", serde_json::to_value(&stamp)?))?;
            for table in &tables {
                edits::keep_unless_as_written(&folder.join(table), &new.join(table))?;
            }
            files_in(&new).iter().try_for_each(|file| File::open(new.join(file))?.sync_all())?;
            self.keep(name, |file| written_before.iter().all(|written| written != file))?;
            fs::create_dir_all(folder.parent().unwrap_or(&self.0))?;
            if folder.exists() {
                fs::rename(&folder, self.own(name, "old"))?;
            }
            fs::rename(&new, &folder)
        };
        publish().map_err(|cause| Error::writing(&folder, cause))?;
        Ok(stamp)
    }

    /// Keeps the `error` of the latest run of `name`, or forgets an earlier one if there is none.
    pub fn set_failure(&self, name: &str, error: Option<String>) {
        let path = self.own(name, FAILURE);
        let failure = error.map(|error| Failure { version: VERSION, recording: name.to_owned(), error });
        // Failing here is harmless: the batch prints the error anyway, and usually there is no file to
        // remove.
        let _ = match failure {
            Some(failure) => fs::write(path, serde_json::json!(failure).to_string()),
            None => fs::remove_file(path),
        };
    }

    /// The error of each recording whose latest run failed.
    pub fn failures(&self) -> BTreeMap<String, String> {
        let files = fs::read_dir(self.0.join(OWN)).into_iter().flatten().flatten().map(|entry| entry.path());
        let read = |path: PathBuf| serde_json::from_slice::<Failure>(&fs::read(path).ok()?).ok();
        let failures =
            files.filter(|path| path.extension().is_some_and(|end| end == FAILURE)).filter_map(read);
        failures.map(|failure| (failure.recording, failure.error)).collect()
    }

    /// Joins the tables of the results that `names` gives, with each line's `recording`, and counts the
    /// lines.
    pub fn collect<'a>(&self, names: impl Iterator<Item = &'a str>) -> Result<u64> {
        let path = self.0.join(TABLE);
        let own = self.0.join(OWN);
        let collect = || -> io::Result<u64> {
            // The lock makes the later of two shards that end together see all that the earlier one did.
            let lock = File::create(own.join("table.lock"))?;
            lock.lock()?;
            let mut table = BufWriter::new(File::create(own.join(TABLE))?);
            let mut count = 0;
            for name in names {
                let recording = serde_json::Value::from(name);
                for line in BufReader::new(File::open(self.0.join(name).join(TABLE))?).lines() {
                    writeln!(table, "{{\"recording\":{recording},{}", line?.trim_start_matches('{'))?;
                    count += 1;
                }
            }
            table.into_inner()?.sync_all()?;
            fs::rename(own.join(TABLE), &path).map(|()| count)
        };
        collect().map_err(|cause| Error::writing(&path, cause))
    }
}
