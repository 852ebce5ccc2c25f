//! Keeps a run from writing over what it reads.

use std::path::{Component, Path, PathBuf};

use scanpath_engine::error::{Error, Result};

/// Refuses an `output` that is one of the `inputs`, under any name.
pub fn refuse<'a>(output: &Path, inputs: impl Iterator<Item = &'a Path>) -> Result<()> {
    // Folders that do not exist yet will be made, so `new/..` leads back to where it started.
    let mut real = PathBuf::new();
    for part in output.components() {
        if part == Component::ParentDir && real.file_name().is_some() && !real.exists() {
            real.pop();
        } else {
            real.push(part);
        }
    }
    let mut files = inputs.filter(|input| real.is_file() && input.is_file());
    files.find(|input| same_file::is_same_file(input, &real).unwrap_or(false)).map_or(Ok(()), |input| {
        let output = output.display();
        let input = input.display();
        Err(Error::input(format!(
            "writing {output} would overwrite the input {input}; choose another --out or `path`"
        )))
    })
}
