//! Tells whether somebody has edited a table of labels since a run wrote it, so that no later run overwrites
//! that.
//!
//! A hidden file beside the table has the checksum of what was written.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use scanpath_engine::error::{Error, Result};
use scanpath_engine::notices;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

const VERSION: u32 = 1;
const ENDING: &str = ".written";

#[derive(Serialize, Deserialize)]
struct Written {
    version: u32,
    sha256: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    relabelling: Option<Relabelling>,
}

/// How a table was labelled again after its run.
#[derive(Serialize, Deserialize, Clone, PartialEq, Default)]
pub struct Relabelling {
    /// The same for all tables that had the same names and examples. `None` for free words.
    pub lesson: Option<String>,
    /// The names that took the place of the run's.
    pub choices: Option<Vec<String>>,
}

/// The SHA-256 of the file at `path`.
pub fn checksum(path: &Path) -> io::Result<String> {
    let mut file = BufReader::with_capacity(1 << 20, File::open(path)?);
    let mut sum = Sha256::new();
    while let bytes @ [_, ..] = file.fill_buf()? {
        let count = bytes.len();
        sum.update(bytes);
        file.consume(count);
    }
    Ok(hex::encode(sum.finalize()))
}

fn record_of(table: &Path) -> PathBuf {
    let table = table.canonicalize().unwrap_or_else(|_| table.to_owned());
    table.with_file_name(format!(".{}{ENDING}", table.file_name().unwrap_or_default().display()))
}

/// Whether a run has recorded the checksum of `table`.
pub fn is_remembered(table: &Path) -> bool {
    record_of(table).is_file()
}

fn written(table: &Path) -> Option<Written> {
    serde_json::from_slice(&fs::read(record_of(table)).ok()?).ok()
}

/// `None` if no checksum was recorded, or the table is gone.
pub fn is_as_written(table: &Path) -> Option<bool> {
    Some(checksum(table).ok()? == written(table)?.sha256)
}

/// What [`remember`] was last told of how `table` was labelled again.
pub fn relabelling_of(table: &Path) -> Option<Relabelling> {
    written(table)?.relabelling
}

pub fn remember(table: &Path, relabelling: Option<Relabelling>) -> io::Result<()> {
    let written = Written { version: VERSION, sha256: checksum(table)?, relabelling };
    fs::write(record_of(table), format!("{}\n", serde_json::json!(written)))
}

pub fn refuse_if_edited(table: &Path) -> Result<()> {
    if is_as_written(table) == Some(false) {
        let fault = "it has been edited since a run wrote it, and a new run would lose that; rename it, or choose \
                     another --out. Labels that are corrected in the viewer hold in every run";
        return Err(Error::in_file(table, fault));
    }
    Ok(())
}

/// Before `new` replaces `table`: copies that to a free name beside `new`, unless it is known to be unedited.
/// It may have no checksum, or have been edited while the run went on.
pub fn keep_unless_as_written(table: &Path, new: &Path) -> io::Result<()> {
    if !table.is_file() || is_as_written(table) == Some(true) || checksum(new).ok() == Some(checksum(table)?)
    {
        return Ok(());
    }
    let stem = table.file_stem().unwrap_or_default().display();
    let extension = table.extension().unwrap_or_default().display();
    let mut names = (1..).map(|number| format!("{stem}.earlier-{number}.{extension}"));
    let is_free = |name: &String| [table, new].iter().all(|beside| !beside.with_file_name(name).exists());
    let name = names.find(is_free).expect("some number is free");
    fs::create_dir_all(crate::formats::files::folder_of(new))?;
    fs::copy(table, new.with_file_name(&name))?;
    notices::warn(
        "edits-kept",
        format_args!("{} may have been edited, so it is kept as {name}", table.display()),
    );
    Ok(())
}
