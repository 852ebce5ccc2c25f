//! Gives words their speakers, and keeps one speaker's.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::config::{Keys, nearest};
use crate::data::Word;
use crate::error::{Error, Result};
use crate::formats::transcript::Turns;

#[derive(Debug, Clone, Default)]
pub struct SpeakerKeys {
    pub turns: Option<PathBuf>,
    speaker: Option<String>,
}

pub struct Speakers {
    turns: Option<Turns>,
    /// In lower case.
    kept: Option<String>,
}

impl SpeakerKeys {
    pub fn read(keys: &mut Keys) -> Self {
        let turns = keys
            .optional("turns", "An RTTM file of who speaks when, with times on the same clock as the words.");
        Self { turns, speaker: keys.optional("speaker", "Keep only this speaker's words.") }
    }

    pub fn or(self, fallback: Self) -> Self {
        Self { turns: self.turns.or(fallback.turns), speaker: self.speaker.or(fallback.speaker) }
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
        let kept = self.speaker.as_ref().map(|name| name.to_lowercase());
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
