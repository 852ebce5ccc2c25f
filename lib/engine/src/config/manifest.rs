//! A versioned YAML file that describes a folder.

use std::path::Path;

use super::{Keys, Problems, Value, read_text};
use crate::error::Result;

/// Reads the keys of the file at `path` with `read`, unless its version is after `newest`.
/// Messages call it `owner`, and show `example` if it is no mapping.
pub fn read_manifest<T>(
    path: &Path,
    owner: &str,
    example: &str,
    newest: u32,
    read: impl FnOnce(Keys) -> Option<T>,
) -> Result<T> {
    parse_manifest(&path.display().to_string(), &read_text(path)?, owner, example, newest, read)
}

/// Like [`read_manifest`], for the `text` of a file called `name`.
pub fn parse_manifest<T>(
    name: &str,
    text: &str,
    owner: &str,
    example: &str,
    newest: u32,
    read: impl FnOnce(Keys) -> Option<T>,
) -> Result<T> {
    let mut problems = Problems::default();
    let manifest = Value::parse(name, text, &mut problems).and_then(|root| {
        let mut keys = Keys::of(&root, owner.to_owned(), example, &mut problems)?;
        if keys.version(newest) { read(keys) } else { None }
    });
    problems.into_result(manifest)
}
