//! Finds the results of a study, and says why it leaves out any others.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use scanpath_engine::error::{Error, Result};
use scanpath_io::formats::files::{files_in, first_named};
use scanpath_io::formats::study::{looks, overview};
use scanpath_io::formats::write::{edits, unfinished_name};
use scanpath_io::recording::find::search::is_batch_results;
use scanpath_io::recording::folder::is_hidden;
use walkdir::WalkDir;

use super::text::natural_order;
use crate::batch::{Results, STAMP};

/// Results lie as deep as their recordings did, and batches may be gathered in folders above that.
const DEEPEST: usize = 10;

/// The finished results of one recording.
pub struct Found {
    pub name: String,
    pub table: PathBuf,
    pub overview: Option<PathBuf>,
    /// Whether a later run has failed or been stopped, or is still going.
    pub has_unfinished_run: bool,
}

#[derive(Default)]
pub struct Findings {
    /// In order of name.
    pub found: Vec<Found>,
    /// Each name with the reason.
    pub left_out: BTreeMap<String, String>,
}

/// A folder with any of the files of the graph `looks`, or with a batch's result.
struct Folder {
    path: PathBuf,
    files: Vec<PathBuf>,
}

impl Folder {
    fn file(&self, name: &str) -> Option<PathBuf> {
        first_named(&self.files, &[name])
    }

    fn has_unfinished_run(&self) -> bool {
        self.file(&unfinished_name(looks::FILE_NAME.as_ref()).to_string_lossy()).is_some()
    }

    fn is_a_result(&self) -> bool {
        self.has_unfinished_run()
            || [looks::FILE_NAME, overview::FILE_NAME, STAMP].iter().any(|name| self.file(name).is_some())
    }
}

fn name_in(top: &Path, path: &Path) -> String {
    let own = path.strip_prefix(top).unwrap_or(path);
    match path.canonicalize() {
        Ok(real) if own.as_os_str().is_empty() => {
            real.file_name().unwrap_or_default().to_string_lossy().into_owned()
        }
        _ => own.to_string_lossy().into_owned(),
    }
}

impl Findings {
    /// The error for a `folder` in which no results count.
    pub fn nothing_in(folder: &Path, left_out: &BTreeMap<String, String>) -> Error {
        let help = "`scanpath run looks` and `scanpath batch looks` write it into their --out";
        let left_out = Vec::from_iter(left_out.iter().map(|(name, why)| format!("{name}: {why}")));
        let fault = match left_out.is_empty() {
            true => format!("it holds no looks.csv; {help}"),
            false => format!("it holds no looks.csv that can be counted ({})", left_out.join("; ")),
        };
        Error::in_file(folder, fault)
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.left_out.iter().map(|(name, why)| format!("{name} is left out: {why}"))
    }

    /// Refuses a study of which only a part was labelled again, since its recordings cannot be compared.
    pub fn refuse_mixed_labels(&self, folder: &Path) -> Result<()> {
        // A table that has been edited cannot be labelled again, and is its editor's affair.
        let unedited = self.found.iter().filter(|found| edits::is_as_written(&found.table) != Some(false));
        let mut lessons =
            unedited.map(|it| (&it.name, edits::relabelling_of(&it.table).and_then(|it| it.lesson)));
        let Some((first, lesson)) = lessons.next() else { return Ok(()) };
        let Some((other, _)) = lessons.find(|(_, own)| *own != lesson) else { return Ok(()) };
        let fault = format!(
            "{first} and {other} were not labelled alike, since `scanpath label` ran on only one of them, or one \
             has been run again since; give the same `scanpath label` to the whole folder"
        );
        Err(Error::in_file(folder, fault))
    }

    /// The folders of results under `top`, each before those in it, and the folders of batches.
    fn walk(&mut self, top: &Path) -> Result<(Vec<Folder>, Vec<PathBuf>)> {
        let walk = WalkDir::new(top).max_depth(DEEPEST).follow_links(true).sort_by_file_name().into_iter();
        let entries = walk.filter_entry(|entry| {
            entry.file_type().is_dir() && (entry.depth() == 0 || !is_hidden(entry.file_name()))
        });
        let mut results = Vec::new();
        let mut batches = Vec::new();
        for entry in entries {
            let path = match entry {
                Ok(entry) => entry.into_path(),
                Err(cause) if cause.loop_ancestor().is_some() => continue,
                Err(cause) => cause.path().unwrap_or(top).to_owned(),
            };
            let folder = match files_in(&path) {
                Ok(files) => Folder { path, files },
                Err(error) if path == top => return Err(error),
                Err(_) => {
                    self.left_out.insert(name_in(top, &path), "it cannot be opened".to_owned());
                    continue;
                }
            };
            if is_batch_results(&folder.path) {
                batches.push(folder.path.clone());
            }
            if folder.is_a_result() {
                results.push(folder);
            }
        }
        Ok((results, batches))
    }

    /// Leaves out the results that their batches call stale, and returns the rest.
    fn without_stale(
        &mut self,
        top: &Path,
        mut results: Vec<Folder>,
        mut batches: Vec<PathBuf>,
    ) -> Result<Vec<Folder>> {
        // The folder may be one result of a batch, or a copy of some without the batch's own records.
        let real = top.canonicalize().map_err(|cause| Error::in_file(top, cause))?;
        let above = real.ancestors().skip(1).find(|folder| is_batch_results(folder));
        let is_outermost = !batches.iter().any(|batch| batch == top);
        if is_outermost {
            batches.push(top.to_owned());
        }
        let mut stale = HashMap::new();
        for batch in &batches {
            let nearest = |folder: &Path| batches.iter().filter(|batch| folder.starts_with(batch)).max();
            let own = results.iter().filter(|folder| nearest(&folder.path) == Some(batch));
            let (records, prefix) = match above.filter(|_| batch == top && is_outermost) {
                Some(above) => (above, real.strip_prefix(above).unwrap_or(&real)),
                None => (batch.as_path(), Path::new("")),
            };
            let name = |folder: &Folder| {
                let name = PathBuf::from_iter(prefix.iter().chain(folder.path.strip_prefix(batch).ok()?));
                Some(name.to_string_lossy().into_owned())
            };
            // What lies inside a result is that result's own.
            let is_inside = |folder: &Folder| {
                folder
                    .path
                    .ancestors()
                    .skip(1)
                    .take_while(|it| it.starts_with(batch))
                    .any(|it| it.join(STAMP).exists())
            };
            let names = Vec::from_iter(own.filter(|folder| !is_inside(folder)).filter_map(name));
            for (name, why) in Results(records.to_owned()).stale(&names)? {
                let below = Path::new(&name).strip_prefix(prefix);
                stale.extend(below.ok().map(|below| (batch.join(below), why)));
            }
        }
        results.retain(|folder| {
            let holder = folder.path.ancestors().find(|above| stale.contains_key(*above));
            !holder.is_some_and(|holder| holder == folder.path || holder.join(STAMP).exists())
        });
        self.left_out.extend(stale.into_iter().map(|(path, why)| (name_in(top, &path), why)));
        Ok(results)
    }

    pub fn under(top: &Path) -> Result<Self> {
        if top.is_file() {
            return Err(Error::in_file(top, "it is a file; name the folder that the run or batch wrote"));
        }
        let mut findings = Self::default();
        let (results, batches) = findings.walk(top)?;
        let results = findings.without_stale(top, results, batches)?;
        let mut names_of_tables = HashMap::new();
        let mut folders = results.iter().peekable();
        while let Some(folder) = folders.next() {
            let name = name_in(top, &folder.path);
            // A graph may write its table into a folder of a batch's result, and a user may keep copies
            // there.
            let is_its_own = |inner: &&Folder| {
                folder.file(STAMP).is_some()
                    && inner.path.starts_with(&folder.path)
                    && inner.file(STAMP).is_none()
            };
            let inner = Vec::from_iter(std::iter::from_fn(|| folders.next_if(is_its_own)));
            let mut tables =
                [folder].into_iter().chain(inner).filter_map(|it| Some((it, it.file(looks::FILE_NAME)?)));
            let Some((holder, table)) = tables.next() else {
                let why = match folder.has_unfinished_run() {
                    true => "its run has not finished: it failed, was stopped or is still going",
                    false => "its folder has no looks.csv",
                };
                findings.left_out.insert(name, why.to_owned());
                continue;
            };
            for (other, _) in tables {
                findings.left_out.insert(
                    name_in(top, &other.path),
                    format!("it is a second table in the result of {name}"),
                );
            }
            if let Some(first) = names_of_tables.get(&table.canonicalize().unwrap_or_else(|_| table.clone()))
            {
                findings.left_out.insert(name, format!("it is a link to the results of {first}"));
                continue;
            }
            names_of_tables.insert(table.canonicalize().unwrap_or_else(|_| table.clone()), name.clone());
            let overview = holder.file(overview::FILE_NAME).or_else(|| folder.file(overview::FILE_NAME));
            findings.found.push(Found {
                name,
                table,
                overview,
                has_unfinished_run: holder.has_unfinished_run(),
            });
        }
        findings.found.sort_by_cached_key(|found| natural_order(&found.name));
        Ok(findings)
    }
}
