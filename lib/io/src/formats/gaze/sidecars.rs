//! The JSON sidecars of a BIDS file. One in a folder above holds for every file that has all its entities,
//! and a nearer one overrides its keys.

use std::path::{Path, PathBuf};

use scanpath_engine::error::{Error, Result};
use serde_json::{Map, Value};

use crate::formats::files::files_in;
use crate::formats::text::lines::Text;

/// A file lies at most in `sub-X/ses-Y/TYPE`.
const DEPTH: usize = 4;

/// The name of a table without `.tsv` or `.tsv.gz`.
pub fn stem(table: &Path) -> Option<&str> {
    table.file_name()?.to_str()?.trim_end_matches(".gz").strip_suffix(".tsv")
}

/// The sidecars of `table` whose names end in `suffix`, the nearest last.
pub fn find(table: &Path, suffix: &str) -> Vec<PathBuf> {
    let entities = Vec::from_iter(stem(table).unwrap_or_default().split('_'));
    let applies = |file: &PathBuf| {
        let name = file.file_name().and_then(|name| name.to_str()?.strip_suffix(".json")).unwrap_or_default();
        let mut parts = name.rsplit('_');
        parts.next() == Some(suffix) && parts.all(|entity| entities.contains(&entity))
    };
    let whole = std::path::absolute(table).unwrap_or_default();
    let mut found = Vec::new();
    for folder in whole.ancestors().skip(1).take(DEPTH) {
        let mut own = Vec::from_iter(files_in(folder).into_iter().flatten().filter(applies));
        own.sort_by_key(|file| file.as_os_str().len());
        found.splice(..0, own);
        if folder.join("dataset_description.json").is_file() {
            break;
        }
    }
    found
}

pub fn merged(sidecars: &[PathBuf]) -> Result<Value> {
    let mut all = Map::new();
    for path in sidecars {
        let keys: Map<_, _> = serde_json::from_str(&Text::open(path)?.into_string()?)
            .map_err(|cause| Error::in_file(path, cause))?;
        all.extend(keys);
    }
    Ok(all.into())
}
