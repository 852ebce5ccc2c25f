//! Reads a file of people's names, and tells which words of a list are names.

use std::path::Path;

use scanpath_engine::error::{Error, Result};
use tokenizers::NormalizedString;

use crate::formats::text::lines::Text;

/// What a list's title and header are made of, and the small words in names.
const NO_NAMES: &str = "the of and in for to at on de la van von der name names first last given family \
    surname forename patient patients list study id mr mrs ms miss dr";

/// The runs of letters and digits in `text`, in lower case and without accents.
pub fn parts(text: &str) -> Vec<String> {
    let mut lower = NormalizedString::from(text.to_lowercase());
    let bare = lower.nfd().get().replace(|letter| ('\u{300}'..='\u{36f}').contains(&letter), "");
    let parts = bare.split(|letter: char| !letter.is_alphanumeric());
    parts.filter(|part| !part.is_empty()).map(str::to_owned).collect()
}

/// Those [`parts`] of a list's `line` that are names.
pub fn names_in(line: &str) -> impl Iterator<Item = String> {
    parts(line).into_iter().filter(|part| {
        let is_listed_as_none = NO_NAMES.split(' ').any(|word| word == part);
        part.chars().count() > 1 && part.contains(char::is_alphabetic) && !is_listed_as_none
    })
}

/// Reads the lines of a list of names. However they are laid out, each word in them is a name. There are no
/// comments, since a list may number its patients as `#1041`.
pub fn read(path: &Path) -> Result<Vec<String>> {
    let text = Text::open(path)?.into_string()?;
    let lines = Vec::from_iter(text.split(['\r', '\n']).map(str::to_owned));
    if lines.iter().all(|line| names_in(line).next().is_none()) {
        return Err(Error::in_file(
            path,
            "it gives no name to redact; write the names in it, one on each line",
        ));
    }
    Ok(lines)
}
