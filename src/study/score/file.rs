//! Reads captions and their references.

use std::ops::Range;
use std::path::Path;

use scanpath_engine::data::Time;
use scanpath_engine::error::{Error, Result};
use scanpath_engine::terminal;
use scanpath_io::formats::text::json_lines;
use serde::Deserialize;

use crate::run::said::Said;
use crate::study::lexicon::{WordLists, words_of};

const MAX_WORDS: usize = 1000;
const MAX_REFERENCES: usize = 100;

#[derive(Deserialize)]
#[serde(untagged, expecting = "`reference` must be a text or a list of texts")]
enum References {
    One(String),
    Several(Vec<String>),
}

#[derive(Deserialize)]
#[serde(expecting = "a word with `text` and `probability`")]
struct Word {
    text: String,
    probability: f64,
}

#[derive(Deserialize)]
#[serde(expecting = "an object with `text` and `reference`")]
struct Line {
    /// The field is required, but is null or empty where the model said nothing.
    #[serde(deserialize_with = "Option::deserialize")]
    text: Option<String>,
    reference: Option<References>,
    reference_class: Option<String>,
    words: Option<Vec<Word>>,
    recording: Option<serde_json::Value>,
    start: Option<f64>,
    end: Option<f64>,
}

pub struct Pair {
    pub words: Vec<String>,
    pub references: Vec<Vec<String>>,
    /// The reference class.
    pub class: Option<String>,
    /// The words with their probabilities.
    pub scored: Option<Vec<(String, f64)>>,
    pub recording: Option<String>,
    pub span: Option<Range<Time>>,
}

impl Line {
    fn into_pair(self, said: Option<(&Said, &WordLists)>) -> Result<Pair, String> {
        let time = |seconds: Option<f64>| Time::from_seconds(seconds?);
        let span = time(self.start).zip(time(self.end)).map(|(start, end)| start..end);
        let mut class =
            self.reference_class.map(|class| class.trim().to_lowercase()).filter(|class| !class.is_empty());
        let references: Vec<Vec<String>> = match (said, self.reference) {
            (Some((said, lists)), _) => {
                let words = words_of(
                    &said.around(span.clone().ok_or("with --said, a caption needs `start` and `end`")?),
                );
                class = class.or_else(|| lists.class_of(&words).map(str::to_owned));
                vec![words]
            }
            (None, Some(References::One(text))) => vec![words_of(&text)],
            (None, Some(References::Several(texts))) => texts.iter().map(|text| words_of(text)).collect(),
            (None, None) => {
                return Err("it has no `reference`; --said takes references from a recording".to_owned());
            }
        };
        if said.is_none() && (references.is_empty() || references.iter().any(Vec::is_empty)) {
            return Err("its `reference` has no words".to_owned());
        }
        let words = words_of(&self.text.unwrap_or_default());
        if references.len() > MAX_REFERENCES
            || references.iter().chain([&words]).any(|words| words.len() > MAX_WORDS)
        {
            return Err(format!(
                "it is over the limit of {MAX_WORDS} words in a caption, or of {MAX_REFERENCES} references"
            ));
        }
        if let Some(word) = self.words.iter().flatten().find(|word| !(0.0..=1.0).contains(&word.probability))
        {
            return Err(format!("a `probability` must be from 0 to 1, not {}", word.probability));
        }
        let scored = self.words.or_else(|| words.is_empty().then(Vec::new)).map(|words| {
            let parts =
                |word: Word| words_of(&word.text).into_iter().map(move |text| (text, word.probability));
            words.into_iter().flat_map(parts).collect()
        });
        Ok(Pair {
            words,
            references,
            class,
            scored,
            recording: self.recording.map(|name| name.to_string()),
            span,
        })
    }
}

/// With `said`, each caption's reference is what was said around it, and its class is that of those words.
pub fn read(path: &Path, said: Option<(&Said, &WordLists)>) -> Result<Vec<Pair>> {
    let mut pairs = json_lines::read(path, |line: Line| line.into_pair(said))?;
    let unheard = pairs.extract_if(.., |pair| pair.references[0].is_empty()).count();
    if unheard > 0 {
        terminal::warn(format_args!(
            "{}: {unheard} captions are left out, since nothing was said around them",
            path.display()
        ));
    }
    if pairs.is_empty() { Err(Error::in_file(path, "it has no captions to score")) } else { Ok(pairs) }
}

/// Refuses a baseline that is not of the same clips in the same order.
pub fn check_paired(pairs: &[Pair], baseline: &[Pair], path: &Path) -> Result<()> {
    let differs = |(a, b): (&Pair, &Pair)| a.references != b.references || a.class != b.class;
    let fault = match pairs.iter().zip(baseline).position(differs) {
        _ if pairs.len() != baseline.len() => {
            format!("it has {} captions, not {}", baseline.len(), pairs.len())
        }
        Some(index) => format!("its caption {} has another reference", index + 1),
        None => return Ok(()),
    };
    Err(Error::in_file(path, format!("{fault}; a baseline must be of the same clips, in the same order")))
}
