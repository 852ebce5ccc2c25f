//! Finds the names of a list among words, however they are written or heard.

use std::collections::BTreeSet;

use tokenizers::NormalizedString;

use crate::error::{Error, Result};

const MAX_NAMES: usize = 20_000;
/// What a list's title and header are made of, and the small words in names.
const NO_NAMES: &str = "the of and in for to at on de la van von der name names first last given family surname \
    forename patient patients list study id mr mrs ms miss dr";

/// The runs of letters and digits in `text`, in lower case and without accents.
pub fn parts(text: &str) -> Vec<String> {
    let mut lower = NormalizedString::from(text.to_lowercase());
    let bare = lower.nfd().get().replace(|letter| ('\u{300}'..='\u{36f}').contains(&letter), "");
    let parts = bare.split(|letter: char| !letter.is_alphanumeric());
    parts.filter(|part| !part.is_empty()).map(str::to_owned).collect()
}

/// Whether `word` is one of the words of `list`.
pub fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

/// `word` with one spelling for each sound that English writes in several ways.
fn as_heard(word: &str) -> String {
    let spellings =
        [("ph", "f"), ("ck", "k"), ("c", "k"), ("q", "k"), ("z", "s"), ("y", "i"), ("ee", "i"), ("oo", "u")];
    let word = spellings.iter().fold(word.to_owned(), |word, (from, to)| word.replace(from, to));
    let mut letters = Vec::from_iter(word.chars());
    letters.dedup();
    letters.into_iter().collect()
}

#[derive(Default)]
pub struct NameList {
    written: BTreeSet<String>,
    heard: Vec<String>,
}

impl NameList {
    pub fn new(names: &[String]) -> Result<Self> {
        let is_a_name = |part: &String| {
            part.chars().count() > 1 && part.contains(char::is_alphabetic) && !is_in(NO_NAMES, part)
        };
        let written = BTreeSet::from_iter(names.iter().flat_map(|name| parts(name)).filter(is_a_name));
        if written.len() > MAX_NAMES {
            return Err(Error::input(format!("the list of names is over the limit of {MAX_NAMES} words")));
        }
        Ok(Self { heard: written.iter().map(|name| as_heard(name)).collect(), written })
    }

    pub fn has(&self, part: &str) -> bool {
        self.written.contains(part)
    }

    /// Whether `letters` could be a name misspelt. One letter in `span` may be wrong.
    pub fn has_one_like(&self, letters: &str, span: usize) -> bool {
        let heard = as_heard(letters);
        let is_like = |name: &String| {
            let allowed = name.len().max(heard.len()) / span;
            name.len().abs_diff(heard.len()) <= allowed && strsim::levenshtein(name, &heard) <= allowed
        };
        heard.len() > 2 && self.heard.iter().any(is_like)
    }
}
