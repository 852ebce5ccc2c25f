use std::ops::Range;

use serde::ser::SerializeMap;

use super::Time;
use super::content::{Content, Fields, parse, write_entries};

/// One spoken word.
#[derive(Debug, Clone, PartialEq)]
pub struct Word {
    /// When it begins.
    pub start: Time,
    /// When it ends.
    pub end: Time,
    /// With any punctuation that touches it.
    pub text: String,
    /// Who said it, if that is known.
    pub speaker: Option<String>,
    /// Whether a sentence or a subtitle's cue ends with it.
    pub ends_utterance: bool,
    /// The span of its cue, if it shares that with other words, so that its own times are only a guess.
    #[doc(hidden)]
    pub cue: Option<Range<Time>>,
    /// How sure Whisper was of it, if it comes straight from there.
    #[doc(hidden)]
    pub probability: Option<f32>,
}

impl Word {
    /// A word of no known speaker.
    pub fn new(span: Range<Time>, text: impl Into<String>) -> Self {
        Self {
            start: span.start,
            end: span.end,
            text: text.into(),
            speaker: None,
            ends_utterance: false,
            cue: None,
            probability: None,
        }
    }

    /// The span in which it is known to have been said.
    #[doc(hidden)]
    pub fn said_within(&self) -> Range<Time> {
        self.cue.clone().unwrap_or(self.start..self.end)
    }
}

impl Content for Word {
    const COLUMNS: &[&str] = &["start", "end", "text", "speaker"];

    fn span(&self) -> Range<Time> {
        self.start..self.end
    }

    fn bytes(&self) -> usize {
        self.text.len()
    }

    fn write_fields<M: SerializeMap>(&self, map: &mut M) -> Result<(), M::Error> {
        write_entries!(map, "start": self.start, "end": self.end, "text": self.text, "speaker": self.speaker)
    }

    fn from_fields(span: Range<Time>, fields: Fields) -> Result<Self, String> {
        #[derive(serde::Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Given {
            text: String,
            speaker: Option<String>,
        }
        let Given { text, speaker } = parse(fields)?;
        Ok(Self { speaker, ends_utterance: text.ends_with(['.', '?', '!']), ..Self::new(span, text) })
    }
}
