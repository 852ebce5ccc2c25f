//! A stretch of speech, which is made into words.

use scanpath_engine::data::{Time, Word};

/// Over a hundred hours of speech.
pub const MAX_WORDS: usize = 1_000_000;
/// What stands alone between words without being one, such as a dash before a new speaker.
const PUNCTUATION: &str = ".,;:!?…-–—_*\"'“”‘’„«»()[]♪♫。，、！？¿¡\u{2060}";

pub fn too_long() -> String {
    format!("the transcript is over the limit of {MAX_WORDS} words")
}

/// Its words have no times of their own, unless [`Cue::mark`] gives some.
pub struct Cue {
    pub start: Time,
    pub end: Time,
    /// All that was added, with its punctuation.
    pub text: String,
    /// The words, each with its speaker.
    words: Vec<(String, Option<String>)>,
    /// Positions in `words`, each with the time at which that word starts.
    timed: Vec<(usize, Time)>,
    /// The speaker of the words that are added next.
    pub speaker: Option<String>,
}

impl Cue {
    pub fn new(start: Time, end: Time, speaker: Option<String>) -> Self {
        Self { start, end, text: String::new(), words: Vec::new(), timed: Vec::new(), speaker }
    }

    pub fn saying(mut self, text: &str) -> Self {
        self.add(text);
        self
    }

    pub fn word_count(&self) -> usize {
        self.words.len()
    }

    pub fn add(&mut self, text: &str) {
        for part in text.split_whitespace() {
            self.text += if self.text.is_empty() { "" } else { " " };
            self.text += part;
        }
        // Closed captions put `>>` before a new speaker.
        let is_word = |word: &&str| *word != ">>" && word.chars().any(|letter| !PUNCTUATION.contains(letter));
        let words = text.split_whitespace().filter(is_word);
        self.words.extend(words.map(|word| (word.to_owned(), self.speaker.clone())));
    }

    /// The word that is added next starts at `time`.
    pub fn mark(&mut self, time: Time) {
        let earliest = self.timed.last().map_or(self.start, |last| last.1);
        self.timed.push((self.words.len(), time.clamp(earliest, self.end)));
    }

    /// Spreads the words evenly between the times that are known.
    pub fn finish(self, words: &mut Vec<Word>) -> Result<(), String> {
        let count = self.words.len();
        if words.len() + count > MAX_WORDS {
            return Err(too_long());
        }
        let known = [&[(0, self.start)], &self.timed[..], &[(count, self.end)]].concat();
        for (index, (text, speaker)) in self.words.into_iter().enumerate() {
            let next = known.partition_point(|(position, _)| *position <= index);
            let [(first, from), (after, to)] = [known[next - 1], known[next]];
            let at =
                |position: usize| from + to.since(from) * (position - first) as u32 / (after - first) as u32;
            words.push(Word {
                start: at(index),
                end: at(index + 1),
                text,
                speaker,
                ends_utterance: count > 1 && index + 1 == count,
                cue: (count > 1).then_some(self.start..self.end),
                probability: None,
            });
        }
        Ok(())
    }
}
