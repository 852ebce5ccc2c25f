use super::Time;

/// One spoken word.
#[derive(Debug, Clone, PartialEq)]
pub struct Word {
    pub start: Time,
    pub end: Time,
    pub text: String,
    pub speaker: Option<String>,
    /// Whether a sentence or a subtitle's cue ends with it.
    pub ends_utterance: bool,
}
