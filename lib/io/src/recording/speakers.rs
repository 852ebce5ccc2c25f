//! Gives words their speakers, and keeps one speaker's.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::PathBuf;
use std::time::Duration;

use scanpath_engine::config::{Keys, nearest};
use scanpath_engine::data::{Time, Word};
use scanpath_engine::error::{Error, Result};

use crate::formats::transcript::Turns;

/// As a `speaker`: whoever talks longest.
pub const MOST: &str = "most";

/// The speaker whose stretches last longest in all.
pub fn talks_most<'a>(spoken: impl Iterator<Item = (Range<Time>, &'a str)>) -> Option<String> {
    let mut totals = BTreeMap::<&str, Duration>::new();
    for (span, speaker) in spoken {
        *totals.entry(speaker).or_default() += span.end.since(span.start);
    }
    totals.into_iter().rev().max_by_key(|(_, total)| *total).map(|(speaker, _)| speaker.to_owned())
}

#[derive(Debug, Clone, Default)]
pub struct SpeakerKeys {
    pub turns: Option<PathBuf>,
    speaker: Option<String>,
}

#[derive(Default)]
pub struct Speakers {
    turns: Option<Turns>,
    /// The name of the only speaker whose words are kept, in lower case.
    kept: Option<String>,
}

impl SpeakerKeys {
    pub fn read(keys: &mut Keys) -> Self {
        let turns = keys
            .optional("turns", "An RTTM file of who speaks when, with times on the same clock as the words.");
        Self {
            turns,
            speaker: keys
                .optional("speaker", "Keep only this speaker's words. `most` is whoever talks longest."),
        }
    }

    pub fn or(self, fallback: Self) -> Self {
        Self { turns: self.turns.or(fallback.turns), speaker: self.speaker.or(fallback.speaker) }
    }

    /// Whether `speaker` is `most` and no file gives the turns, so that they must come from elsewhere.
    pub fn needs_turns(&self) -> bool {
        self.turns.is_none() && self.speaker.as_ref().is_some_and(|name| name.eq_ignore_ascii_case(MOST))
    }

    /// `usual` is the file of turns to take if the key names none. `words` may name speakers too.
    pub fn open(&self, usual: Option<PathBuf>, words: &[Word]) -> Result<Speakers> {
        let turns = self
            .turns
            .clone()
            .or(usual.filter(|path| path.is_file()))
            .as_deref()
            .map(Turns::read)
            .transpose()?;
        let named = words.iter().filter_map(|word| word.speaker.as_deref());
        let known: BTreeSet<&str> = turns.iter().flat_map(Turns::speakers).chain(named).collect();
        let mut kept = self.speaker.as_ref().map(|name| name.to_lowercase());
        if kept.as_deref() == Some(MOST) && !known.iter().any(|name| name.eq_ignore_ascii_case(MOST)) {
            let said = words.iter().filter_map(|word| Some((word.start..word.end, word.speaker.as_deref()?)));
            let most = turns.as_ref().map_or_else(|| talks_most(said), |turns| talks_most(turns.all()));
            kept = most.map(|name| name.to_lowercase()).or(kept);
        }
        if let Some(wanted) =
            self.speaker.as_ref().filter(|_| known.iter().all(|name| Some(name.to_lowercase()) != kept))
        {
            let help = match known.is_empty() {
                true => "no speakers are named; `turns` can name them".to_owned(),
                false => nearest(wanted, known),
            };
            return Err(Error::input(format!("there is no speaker `{wanted}`; {help}")));
        }
        Ok(Speakers { turns, kept })
    }
}

impl Speakers {
    /// What a summary calls the words that are not kept.
    pub const OTHERS: &str = "words of other speakers";

    /// `word` with its speaker, unless that is not the one kept.
    pub fn keep(&self, mut word: Word) -> Option<Word> {
        word.speaker = self.turns.as_ref().and_then(|turns| turns.speaker_of(&word)).or(word.speaker);
        (self.kept.is_none() || word.speaker.as_ref().map(|name| name.to_lowercase()) == self.kept)
            .then_some(word)
    }
}
