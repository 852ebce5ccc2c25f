//! Finds the names of a list among words, however they are written or heard.

use std::collections::BTreeSet;

use scanpath_engine::error::{Error, Result};
use scanpath_io::formats::study::names::names_in;

const MAX_NAMES: usize = 20_000;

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
        let written = BTreeSet::from_iter(names.iter().flat_map(|name| names_in(name)));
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
