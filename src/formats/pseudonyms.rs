//! The table that ties recordings and patients to their pseudonyms.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use super::Tally;
use super::labels::key;
use super::lines::Text;
use super::write::{Replacement, with_formula_guard, without_formula_guard};
use crate::error::{Error, Result};

const COLUMNS: [&str; 3] = ["kind", "name", "pseudonym"];
pub const RECORDING: &str = "recording";
pub const PATIENT: &str = "patient";

pub struct Pseudonyms {
    path: PathBuf,
    /// By kind and name, and the other way round. All are in lower case.
    of_name: BTreeMap<(String, String), String>,
    names: BTreeMap<(String, String), String>,
}

impl Pseudonyms {
    /// Those in the file at `path`, which need not exist yet.
    pub fn open(path: &Path) -> Result<Self> {
        let mut all = Self { path: path.to_owned(), of_name: BTreeMap::new(), names: BTreeMap::new() };
        if !path.exists() {
            return Ok(all);
        }
        let text = Text::open(path)?;
        let found = text.headers().find_map(|header| match COLUMNS.map(|name| header.find(&[name])) {
            [Some(kind), Some(name), Some(pseudonym)] => Some(([kind, name, pseudonym], header)),
            _ => None,
        });
        let fault =
            "it needs the columns `kind`, `name` and `pseudonym`; to start such a table, name a new file";
        let (columns, header) = found.ok_or_else(|| Error::in_file(path, fault))?;
        let mut table = text.into_table(header)?;
        while table.next_row(&mut Tally::default())? {
            let [kind, name, pseudonym] =
                columns.map(|column| table.text(column).map(without_formula_guard).map(key));
            let (kind, name, pseudonym) = (kind?, name?, pseudonym?);
            if ![RECORDING, PATIENT].contains(&&*kind) || name.is_empty() || pseudonym.is_empty() {
                return Err(
                    table.fault("a row needs a name, a pseudonym, and the kind `recording` or `patient`")
                );
            } else if !all.add(&kind, name, pseudonym) {
                return Err(table.fault("an earlier row has this name or this pseudonym; keep one of them"));
            }
        }
        Ok(all)
    }

    /// Says whether both are new.
    fn add(&mut self, kind: &str, name: String, pseudonym: String) -> bool {
        self.names.insert((kind.to_owned(), pseudonym.clone()), name.clone()).is_none()
            && self.of_name.insert((kind.to_owned(), name), pseudonym).is_none()
    }

    /// The name that `pseudonym` stands for, if it is one.
    pub fn name_of(&self, kind: &str, pseudonym: &str) -> Option<&str> {
        self.names.get(&(kind.to_owned(), key(pseudonym))).map(String::as_str)
    }

    /// A new one is random, so that it tells nothing, and so that two tables give no pseudonym twice.
    pub fn of(&mut self, kind: &str, name: &str) -> Result<String> {
        if let Some(known) = self.of_name.get(&(kind.to_owned(), key(name))) {
            return Ok(known.clone());
        }
        let pseudonym = format!("{kind}-{:012x}", getrandom::u64().map_err(Error::failed)? >> 16);
        self.add(kind, key(name), pseudonym.clone());
        Ok(pseudonym)
    }

    pub fn save(&self) -> Result<()> {
        let is_new = !self.path.exists();
        let write = || -> std::io::Result<Replacement> {
            let mut table = csv::Writer::from_writer(Vec::new());
            table.write_record(COLUMNS)?;
            for ((kind, name), pseudonym) in &self.of_name {
                table.write_record([kind, name, pseudonym].map(|cell| with_formula_guard(cell)))?;
            }
            let mut new = Replacement::begin(&self.path)?;
            if is_new {
                new.file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
            }
            new.file.write_all(&table.into_inner().map_err(|cause| cause.into_error())?)?;
            new.file.sync_all().map(|()| new)
        };
        write().map_err(|cause| Error::writing(&self.path, cause))?.put_in_place().map(drop)
    }
}
