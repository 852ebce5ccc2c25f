//! The table that ties recordings and patients to their pseudonyms.

mod sheet;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use scanpath_engine::error::{Error, Result};

use super::labels::key;
use sheet::Sheet;

const KIND: &str = "kind";
const NAME: &str = "name";
const PSEUDONYM: &str = "pseudonym";
const PATH: &str = "recording_path";
const DIGEST: &str = "recording_digest";
const RECORDING: &str = "recording";
const PATIENT: &str = "patient";

static MADE_UP: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\b(recording|patient)-[0-9a-f]{12}\b").expect("it is valid"));

/// Whether `name` has the form of the pseudonyms that scanpath makes up.
pub fn is_made_up(name: &str) -> bool {
    MADE_UP.find(name).is_some_and(|found| found.len() == name.len())
}

/// Makes a random pseudonym, so that it reveals nothing, and so that two tables never give the same one.
fn make_up(kind: &str) -> Result<String> {
    let random = getrandom::u64().map_err(Error::failed)?;
    Ok(format!("{kind}-{:012x}", random >> 16))
}

/// A recording's row. Names and pseudonyms are in the form of [`key`].
pub struct Entry {
    row: usize,
    pub name: String,
    pub pseudonym: String,
    /// Where the recording last was, and what it held. Both are empty in a row that goes by its name.
    pub path: String,
    pub digest: String,
}

pub struct Pseudonyms {
    sheet: Sheet,
    pub recordings: Vec<Entry>,
    /// Each patient's pseudonym by name, and the other way round.
    patients: BTreeMap<String, String>,
    patient_names: BTreeMap<String, String>,
    _lock: Option<File>,
}

impl Pseudonyms {
    /// Reads the table at `path` without locking it.
    pub fn read(path: &Path) -> Result<Self> {
        let mut all = Self {
            sheet: Sheet::read(path, &[KIND, NAME, PSEUDONYM])?,
            recordings: Vec::new(),
            patients: BTreeMap::new(),
            patient_names: BTreeMap::new(),
            _lock: None,
        };
        let mut seen = Seen::default();
        for row in all.sheet.rows() {
            all.read_row(row, &mut seen)?;
        }
        Ok(all)
    }

    /// Reads and locks the table, to add to it. Any other build waits until this is saved or dropped.
    pub fn edit(path: &Path) -> Result<Self> {
        let lock = sheet::lock(path)?;
        Ok(Self { _lock: Some(lock), ..Self::read(path)? })
    }

    fn read_row(&mut self, row: usize, seen: &mut Seen) -> Result<()> {
        let sheet = &self.sheet;
        let is_a_row = |line: &[u8]| {
            let line = String::from_utf8_lossy(line);
            MADE_UP.is_match(&line) && [RECORDING, PATIENT].iter().any(|kind| line.starts_with(kind))
        };
        if sheet.further_lines(row).any(is_a_row) {
            return Err(sheet.fault(row, "a quotation mark is left open, and swallows the rows after it"));
        }
        let kind = key(sheet.cell(row, KIND).unwrap_or_default());
        let is_of_our_kinds = [RECORDING, PATIENT].contains(&kind.as_str());
        if !is_of_our_kinds {
            let has_our_pseudonym = sheet.cell(row, PSEUDONYM).is_ok_and(is_made_up);
            if has_our_pseudonym && !kind.starts_with('#') {
                return Err(sheet.fault(row, "its kind must be `recording` or `patient`"));
            }
            // The row is the user's own, such as a note.
            return Ok(());
        }
        let name = key(sheet.cell(row, NAME)?);
        let pseudonym = key(sheet.cell(row, PSEUDONYM)?);
        let path = sheet.cell(row, PATH)?.to_owned();
        let goes_by_name = kind == PATIENT || path.is_empty();
        if pseudonym.is_empty() {
            return Ok(());
        } else if goes_by_name && name.is_empty() {
            return Err(sheet.fault(row, "its pseudonym stands for no name; fill that in, or delete the row"));
        }
        let is_new_pseudonym = seen.pseudonyms.insert((kind.clone(), pseudonym.clone()));
        let is_new_name = !goes_by_name || seen.names.insert((kind.clone(), name.clone()));
        if !is_new_pseudonym || !is_new_name {
            return Err(sheet.fault(row, "an earlier row has this name or this pseudonym; keep one of them"));
        }
        if kind == PATIENT {
            self.patient_names.insert(pseudonym.clone(), name.clone());
            self.patients.insert(name, pseudonym);
        } else {
            let digest = sheet.cell(row, DIGEST)?.to_owned();
            self.recordings.push(Entry { row, name, pseudonym, path, digest });
        }
        Ok(())
    }

    /// The pseudonyms of all recordings and patients.
    pub fn all(&self) -> BTreeSet<&str> {
        let of_recordings = self.recordings.iter().map(|entry| &entry.pseudonym);
        of_recordings.chain(self.patients.values()).map(String::as_str).collect()
    }

    /// The name of the patient that `pseudonym` stands for, if it is one.
    pub fn patient_name(&self, pseudonym: &str) -> Option<&str> {
        self.patient_names.get(&key(pseudonym)).map(String::as_str)
    }

    /// The pseudonym of the patient `name`, who is added if need be.
    pub fn of_patient(&mut self, name: &str) -> Result<String> {
        let name = key(name);
        // A spreadsheet saves 007 as 7.
        let as_a_number = name.parse::<u64>().ok().map(|number| number.to_string());
        let known = self.patients.get(&name).or_else(|| self.patients.get(&as_a_number?));
        if let Some(pseudonym) = known {
            return Ok(pseudonym.clone());
        }
        let pseudonym = make_up(PATIENT)?;
        self.add_row(PATIENT, &name, &pseudonym);
        self.patient_names.insert(pseudonym.clone(), name.clone());
        self.patients.insert(name, pseudonym.clone());
        Ok(pseudonym)
    }

    /// Adds a recording, and gives its place in `recordings`.
    pub fn add_recording(&mut self, name: &str) -> Result<usize> {
        let name = key(name);
        let pseudonym = make_up(RECORDING)?;
        let row = self.add_row(RECORDING, &name, &pseudonym);
        self.recordings.push(Entry { row, name, pseudonym, path: String::new(), digest: String::new() });
        Ok(self.recordings.len() - 1)
    }

    /// Notes where the recording at `index` now is, and what it holds.
    pub fn locate(&mut self, index: usize, path: &str, digest: &str) {
        let entry = &mut self.recordings[index];
        path.clone_into(&mut entry.path);
        digest.clone_into(&mut entry.digest);
        self.sheet.set(entry.row, PATH, path);
        self.sheet.set(entry.row, DIGEST, digest);
    }

    fn add_row(&mut self, kind: &str, name: &str, pseudonym: &str) -> usize {
        let row = self.sheet.add_row();
        self.sheet.set(row, KIND, kind);
        self.sheet.set(row, NAME, name);
        self.sheet.set(row, PSEUDONYM, pseudonym);
        row
    }

    pub fn save(self) -> Result<()> {
        self.sheet.save()
    }
}

/// What the rows so far have had, each with its kind.
#[derive(Default)]
struct Seen {
    names: BTreeSet<(String, String)>,
    pseudonyms: BTreeSet<(String, String)>,
}
