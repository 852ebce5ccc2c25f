//! Chooses the table of pseudonyms. A data set cannot say where its table is, since it holds no path.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use scanpath_engine::error::{Error, Result};
use scanpath_io::formats::files::{files_in, folder_of, lower_name};
use scanpath_io::formats::study::labels::Labels;
use scanpath_io::formats::study::pseudonyms::{Pseudonyms, is_made_up};

use super::recordings::Named;
use super::settings::Settings;
use super::store;

/// In the user's data folder: the table of all builds that name none, and the paths of those that were named.
const USUAL_TABLE: &str = "scanpath/pseudonyms.csv";
const NAMED_TABLES: &str = "scanpath/pseudonym-tables.txt";

/// The pseudonyms of recordings that a build must keep.
pub struct InUse {
    /// In the label file.
    pub labelled: BTreeSet<String>,
    /// In the data set that is replaced.
    replaced: BTreeSet<String>,
}

/// The pseudonyms of the data set in `folder`, if there is one.
fn pseudonyms_in(folder: &Path) -> BTreeSet<String> {
    let Ok((manifest, clips)) = store::read(folder) else { return BTreeSet::new() };
    let names = clips.into_iter().map(|clip| clip.recording);
    names.filter(|name| manifest.pseudonyms.unwrap_or_else(|| is_made_up(name))).collect()
}

impl InUse {
    pub fn find(
        recordings: &[Named],
        labels: &BTreeMap<String, Labels>,
        folder: &Path,
        settings: &Settings,
    ) -> Self {
        let real_names = BTreeSet::from_iter(recordings.iter().flat_map(Named::ways_to_name));
        // A user may have chosen pseudonyms of any form, which the label file's own data set then has.
        let beside = settings.labels.as_deref().map(folder_of).map(pseudonyms_in).unwrap_or_default();
        let replaced = if settings.gives_pseudonyms { pseudonyms_in(folder) } else { BTreeSet::new() };
        let is_a_pseudonym = |name: &&String| {
            beside.contains(*name)
                || replaced.contains(*name)
                || (is_made_up(name) && !real_names.contains(*name))
        };
        let labelled = labels.keys().filter(is_a_pseudonym).cloned().collect();
        Self { labelled, replaced }
    }

    pub fn has(&self, pseudonym: &str) -> bool {
        self.labelled.contains(pseudonym) || self.replaced.contains(pseudonym)
    }
}

fn in_data_folder(name: &str) -> Option<PathBuf> {
    Some(dirs::data_local_dir()?.join(name))
}

/// The tables that this user's builds have named, the latest first.
fn named_before() -> Vec<PathBuf> {
    let list = in_data_folder(NAMED_TABLES).and_then(|path| fs::read_to_string(path).ok());
    list.unwrap_or_default().lines().rev().map(PathBuf::from).collect()
}

/// Lets a later build find `table`. If that fails, such a build asks for it.
pub fn remember(table: &Path) {
    let append = |list: PathBuf| -> io::Result<()> {
        let table = table.canonicalize()?;
        if !named_before().contains(&table) {
            fs::create_dir_all(folder_of(&list))?;
            let mut file = File::options().append(true).create(true).mode(0o600).open(list)?;
            file.write_all(format!("{}\n", table.display()).as_bytes())?;
        }
        Ok(())
    };
    let _ = in_data_folder(NAMED_TABLES).map(append);
}

/// The tables in the current folder and beside the data set's, where one lies that came along with its study.
fn nearby(folder: &Path) -> Vec<PathBuf> {
    let files = [Path::new("."), folder_of(folder)].into_iter().flat_map(files_in).flatten();
    files.filter(|file| lower_name(file).ends_with(".csv") && file.is_file()).collect()
}

/// The table that `--pseudonyms` names, or else the one with the pseudonyms in use, or else the usual one.
pub fn choose(in_use: &InUse, folder: &Path, settings: &Settings) -> Result<PathBuf> {
    if let Some(named) = &settings.pseudonyms {
        return Ok(named.clone());
    }
    let usual = in_data_folder(USUAL_TABLE);
    let wanted = if in_use.labelled.is_empty() { &in_use.replaced } else { &in_use.labelled };
    let Some(first) = wanted.first() else {
        let fault = "there is no data folder for the table of pseudonyms; name one with --pseudonyms FILE";
        return usual.ok_or_else(|| Error::input(fault));
    };
    // Among these are files that are no such table, so only a fault in the usual one is worth telling.
    let mut fault_of_usual = None;
    for path in usual.iter().cloned().chain(named_before()).chain(nearby(folder)) {
        match Pseudonyms::read(&path) {
            Ok(table) if table.all().iter().any(|known| wanted.contains(*known)) => return Ok(path),
            Err(fault) if Some(&path) == usual.as_ref() => fault_of_usual = Some(fault),
            _ => {}
        }
    }
    let unknown =
        format!("the table that has its pseudonym `{first}` is not found; give it as --pseudonyms FILE");
    Err(fault_of_usual.unwrap_or_else(|| match &settings.labels {
        Some(labels) if !in_use.labelled.is_empty() => Error::in_file(labels, unknown),
        _ => Error::in_file(folder, format!("{unknown}, or choose another --out")),
    }))
}
