use std::ops::Range;
use std::time::SystemTime;

use serde::ser::SerializeMap;

use super::content::{Content, Fields, parse, write_entries};
use super::{Author, Time};

/// What a model said about a window.
#[derive(Debug, Clone, PartialEq)]
pub struct Caption {
    /// Where the window starts.
    pub start: Time,
    /// Where the window ends.
    pub end: Time,
    /// One sentence, unless a prompt has asked for more.
    pub text: String,
    /// The words of `text`.
    pub words: Vec<ScoredWord>,
    /// What the window shows, from a model that has classes.
    pub class: Option<String>,
    /// The share of the window's frames that had gaze on the picture.
    pub gaze_coverage: f64,
    /// The name of the model package.
    pub model: String,
    /// The model, unless a person has corrected it.
    pub by: Author,
    /// What was looked at in the window, in order, from a model that follows the gaze.
    pub looks: Vec<Look>,
    /// Only a server passes this on, so that a run's files are the same each time.
    #[doc(hidden)]
    pub made_at: SystemTime,
}

/// A time for which the gaze stayed on one thing.
#[derive(Debug, Clone, PartialEq, serde::Serialize)]
pub struct Look {
    /// When it begins.
    pub start: Time,
    /// When it ends.
    pub end: Time,
    /// What the thing is.
    pub label: String,
}

impl Look {
    /// A look whose times are given in seconds.
    #[doc(hidden)]
    pub fn in_seconds(start: f64, end: f64, label: String) -> Self {
        let [start, end] = [start, end].map(|seconds| Time::from_seconds(seconds).unwrap_or_default());
        Self { start, end, label }
    }
}

/// One word of a caption.
#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ScoredWord {
    /// With any punctuation that touches it.
    pub text: String,
    /// How likely the model found it, from 0 to 1.
    pub probability: f64,
}

impl Caption {
    /// A caption in which each word has the probability 1.
    pub fn new(span: Range<Time>, text: impl Into<String>, model: impl Into<String>) -> Self {
        let text: String = text.into();
        let sure = |word: &str| ScoredWord { text: word.to_owned(), probability: 1.0 };
        Self {
            start: span.start,
            end: span.end,
            words: text.split_whitespace().map(sure).collect(),
            text,
            class: None,
            gaze_coverage: 0.0,
            model: model.into(),
            by: Author::Model,
            looks: Vec::new(),
            made_at: SystemTime::now(),
        }
    }
}

impl Content for Caption {
    const COLUMNS: &[&str] =
        &["start", "end", "text", "words", "gaze_coverage", "model", "class", "by", "looks"];

    fn span(&self) -> Range<Time> {
        self.start..self.end
    }

    fn bytes(&self) -> usize {
        self.text.len() + size_of_val(&*self.words) + size_of_val(&*self.looks)
    }

    fn write_fields<M: SerializeMap>(&self, map: &mut M) -> Result<(), M::Error> {
        write_entries!(map, "start": self.start, "end": self.end, "text": self.text, "words": self.words)?;
        write_entries!(map, "gaze_coverage": self.gaze_coverage, "model": self.model)?;
        self.class.as_ref().map_or(Ok(()), |class| write_entries!(map, "class": class))?;
        write_entries!(map, "by": self.by, "looks": self.looks)
    }

    fn from_fields(span: Range<Time>, fields: Fields) -> Result<Self, String> {
        #[derive(serde::Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Given {
            text: String,
            words: Option<Vec<ScoredWord>>,
            class: Option<String>,
            model: String,
            gaze_coverage: f64,
            by: Option<Author>,
            #[serde(default)]
            looks: Vec<GivenLook>,
        }
        #[derive(serde::Deserialize)]
        #[serde(deny_unknown_fields)]
        struct GivenLook {
            start: f64,
            end: f64,
            label: String,
        }
        let Given { text, words, class, model, gaze_coverage, by, looks } = parse(fields)?;
        let looks =
            looks.into_iter().map(|look| Look::in_seconds(look.start, look.end, look.label)).collect();
        let caption = Self::new(span, text, model);
        let by = by.unwrap_or(caption.by);
        Ok(Self { words: words.unwrap_or(caption.words), class, gaze_coverage, by, looks, ..caption })
    }
}

impl Caption {
    /// A caption that lasts one second from second `start`.
    #[doc(hidden)]
    pub fn sample(start: i64, text: &str) -> Self {
        Self::new(Time::from_millis(start * 1000)..Time::from_millis(start * 1000 + 1000), text, "test")
    }
}
