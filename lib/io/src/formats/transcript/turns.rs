//! Reads speakers from RTTM.

use std::ops::Range;
use std::path::Path;
use std::time::Duration;

use scanpath_engine::data::{Time, Word};
use scanpath_engine::error::{Error, Result};

use crate::formats::text::lines::Text;
use crate::formats::text::number::Numbers;
use crate::formats::text::times::SECOND;

/// Who speaks when.
pub struct Turns {
    /// In order of their starts.
    turns: Vec<(Time, Time, String)>,
    longest: Duration,
}

impl Turns {
    pub fn read(path: &Path) -> Result<Self> {
        let mut lines = Text::open(path)?.into_lines();
        let mut turns = Vec::new();
        while lines.advance()? {
            let line = lines.text()?;
            let fields: Vec<&str> = line.split_whitespace().collect();
            if fields.first().is_some_and(|kind| kind.eq_ignore_ascii_case("SPEAKER")) {
                let time =
                    |index: usize| Numbers::default().time(fields.get(index)?.as_bytes(), SECOND).ok()?;
                let turn = time(3)
                    .zip(time(4))
                    .zip(fields.get(7))
                    .map(|((start, length), name)| (start, length.after(start), (*name).to_owned()));
                turns.push(turn.ok_or_else(|| {
                    lines.fault("a turn needs its start, its length and its speaker in fields 4, 5 and 8")
                })?);
            }
        }
        Self::new(turns).ok_or_else(|| Error::in_file(path, "it has no SPEAKER lines, so it is not RTTM"))
    }

    /// From each turn's start, end and speaker, if there are any.
    pub fn new(mut turns: Vec<(Time, Time, String)>) -> Option<Self> {
        turns.sort();
        let longest = turns.iter().map(|(start, end, _)| end.since(*start)).max()?;
        Some(Self { turns, longest })
    }

    pub fn all(&self) -> impl Iterator<Item = (Range<Time>, &str)> {
        self.turns.iter().map(|(start, end, name)| (*start..*end, name.as_str()))
    }

    pub fn speakers(&self) -> impl Iterator<Item = &str> {
        self.turns.iter().map(|(.., name)| name.as_str())
    }

    /// The speaker whose turn covers most of `word`.
    pub fn speaker_of(&self, word: &Word) -> Option<String> {
        let from = self.turns.partition_point(|(start, ..)| *start + self.longest < word.start);
        let touching = self.turns[from..]
            .iter()
            .take_while(|(start, ..)| *start <= word.end)
            .filter(|(_, end, _)| *end >= word.start);
        touching
            .max_by_key(|(start, end, _)| word.end.min(*end).since(word.start.max(*start)))
            .map(|(.., name)| name.clone())
    }
}
