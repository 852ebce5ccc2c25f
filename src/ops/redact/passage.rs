//! Gathers the words that are judged together, and puts them in the order in which they are read.

use std::collections::HashMap;
use std::time::Duration;

use scanpath_engine::data::{Time, Word};
use scanpath_engine::error::Result;

use super::identifier::Identifier;
use super::identifiers::{Identifiers, SpeakerLabels, redacted};

/// A passage ends at a pause, at a sentence's end after `PASSAGE.0` words, or else after `PASSAGE.1` words.
const PAUSE: Duration = Duration::from_millis(1500);
const PASSAGE: (usize, usize) = (40, 70);
/// How many words of the passage before are read again, to make sense of the first ones.
const CONTEXT: usize = 8;

/// Words in the order of their starts, each with what it is.
pub type Judged = Vec<(Word, Option<Identifier>)>;

#[derive(Default)]
pub struct Passage {
    before: Vec<Word>,
    pub words: Vec<Word>,
}

/// The positions of `words`, cue by cue. In the order of time, the words of overlapping cues take turns,
/// which parts "Mrs" from the name after it.
fn reading_order(words: &[Word]) -> Vec<usize> {
    let mut order = Vec::from_iter(0..words.len());
    order.sort_by_key(|&index| match &words[index] {
        Word { cue: Some(cue), speaker, .. } => (cue.start, Some((cue.end, speaker))),
        Word { start, .. } => (*start, None),
    });
    order
}

/// Whether two speakers talk at once.
fn has_crosstalk(words: &[Word]) -> bool {
    words.windows(2).any(|pair| pair[0].speaker != pair[1].speaker && pair[1].start < pair[0].end)
}

/// Adds to `found` what the `words` are when they are read in this `order`.
fn find_in_order(
    words: &[Word],
    order: &[usize],
    identifiers: &Identifiers,
    found: &mut [Option<Identifier>],
) -> Result<()> {
    let mut texts = Vec::new();
    let mut places = Vec::new();
    for cue in order.chunk_by(|&a, &b| words[a].cue == words[b].cue) {
        for &index in cue {
            places.push(texts.len());
            texts.push(words[index].text.as_str());
        }
        // The rest of this cue is in the next passage, so the next cue does not go on from here.
        let last = &words[cue[cue.len() - 1]];
        if last.end < last.said_within().end && places.len() < order.len() {
            texts.push(".");
        }
    }
    let kinds = identifiers.find(&texts)?;
    for (&index, place) in order.iter().zip(places) {
        found[index] = found[index].or(kinds[place]);
    }
    Ok(())
}

/// The last few of `words`, and of each cue that goes on after them.
fn context_in(words: &[Word]) -> Vec<Word> {
    let reached = words.last().map_or(Time::MIN, |last| last.start);
    let mut counts = HashMap::new();
    let mut context = Vec::new();
    for (from_the_end, word) in words.iter().rev().enumerate() {
        let mut is_needed = from_the_end < CONTEXT;
        if let Some(cue) = word.cue.as_ref().filter(|cue| cue.end > reached) {
            let count = counts.entry((cue.start.nanos(), cue.end.nanos())).or_insert(0);
            *count += 1;
            is_needed |= *count <= CONTEXT;
        }
        if is_needed {
            context.push(word.clone());
        }
    }
    context.reverse();
    context
}

impl Passage {
    /// Whether it is over, given that no word will start before `bound`.
    pub fn has_ended(&self, bound: Time) -> bool {
        self.words.last().is_some_and(|last| {
            bound > last.end + PAUSE
                || self.words.len() >= if last.ends_utterance { PASSAGE.0 } else { PASSAGE.1 }
        })
    }

    /// Takes the passage's words, each with the kind of identifier that it is, if any.
    pub fn judge(&mut self, identifiers: &Identifiers) -> Result<Judged> {
        self.take(|words| {
            let mut found = vec![None; words.len()];
            let mut order = reading_order(words);
            find_in_order(words, &order, identifiers, &mut found)?;
            // A sentence can go on after another speaker's words have come between.
            if has_crosstalk(words) {
                order.sort_by_key(|&index| &words[index].speaker);
                find_in_order(words, &order, identifiers, &mut found)?;
            }
            identifiers.add_unclear(words, &mut found);
            Ok(found)
        })
    }

    /// Takes its words, each with what `find` says of it. `find` gets a few earlier words too.
    pub fn take(&mut self, find: impl FnOnce(&[Word]) -> Result<Vec<Option<Identifier>>>) -> Result<Judged> {
        if self.words.is_empty() {
            return Ok(Vec::new());
        }
        let mut words = std::mem::take(&mut self.before);
        let earlier = words.len();
        words.append(&mut self.words);
        let found = find(&words)?;
        self.before = context_in(&words);
        Ok(words.into_iter().zip(found).skip(earlier).collect())
    }
}

impl Identifiers {
    /// A whole transcript, as `redact` would leave it.
    pub fn redact(&self, words: Vec<Word>) -> Result<Vec<Word>> {
        let mut passage = Passage::default();
        let mut judged = Vec::new();
        let mut labels = SpeakerLabels::default();
        for word in words {
            if passage.has_ended(word.start) {
                judged.extend(passage.judge(self)?);
            }
            passage.words.push(word);
        }
        judged.extend(passage.judge(self)?);
        Ok(judged.into_iter().map(|(word, kind)| redacted(word, kind, &mut labels)).collect())
    }
}
