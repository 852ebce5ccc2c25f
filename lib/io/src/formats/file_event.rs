//! An event as a file has it.

use scanpath_engine::data::{Label, Time};

pub const MAX_EVENTS: usize = 1_000_000;

#[derive(Debug, Clone, PartialEq)]
pub struct FileEvent {
    pub start: Time,
    pub end: Time,
    pub kind: String,
    /// In the file's own space. For a saccade, where it lands.
    pub position: Option<[f64; 2]>,
    pub label: Option<Label>,
}

impl FileEvent {
    /// An event with no length. One with no text is of the kind `event`.
    pub fn instant(time: Time, text: &str) -> Self {
        let kind = if text.trim().is_empty() { "event" } else { text.trim() };
        Self { start: time, end: time, kind: Label::spelling(kind).to_string(), position: None, label: None }
    }
}

/// The sorts of event that a tracker writes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EventClass {
    Messages,
    Fixations,
    Saccades,
    Blinks,
}

impl EventClass {
    /// The class that the key `select` calls `name`.
    pub fn named(name: &str) -> Option<Self> {
        [Self::Messages, Self::Fixations, Self::Saccades, Self::Blinks]
            .into_iter()
            .find(|class| name.eq_ignore_ascii_case(&format!("{}s", class.kind())))
    }

    /// What one event of this class is called.
    pub fn kind(self) -> &'static str {
        match self {
            Self::Messages => "message",
            Self::Fixations => "fixation",
            Self::Saccades => "saccade",
            Self::Blinks => "blink",
        }
    }
}

/// Whether `sought` is in `text` with no digit after it, so that `trial 1` is not found in `trial 10`.
pub fn holds(text: &str, sought: &str) -> bool {
    let is_digit_at = |at: usize| text[at..].starts_with(|next: char| next.is_ascii_digit());
    text.match_indices(sought).any(|(at, _)| !is_digit_at(at + sought.len()))
}
