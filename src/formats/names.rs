//! Reads a file of people's names.

use std::path::Path;

use super::lines::Text;
use crate::error::Result;

/// Its lines. However they are laid out, each word in them is a name.
pub fn read(path: &Path) -> Result<Vec<String>> {
    let text = Text::open(path)?.into_string()?;
    Ok(text
        .split(['\r', '\n'])
        .filter(|line| !line.trim_start().starts_with('#'))
        .map(str::to_owned)
        .collect())
}
