use std::time::SystemTime;

use super::Time;

/// What a model said about a window.
#[derive(Debug, Clone, PartialEq)]
pub struct Caption {
    pub start: Time,
    pub end: Time,
    pub text: String,
    pub words: Vec<ScoredWord>,
    /// What the window shows, from a model that has classes.
    pub class: Option<String>,
    /// The share of the window's frames that had gaze on the picture.
    pub gaze_coverage: f64,
    /// The name of the model package.
    pub model: String,
    /// Only a server passes this on, so that a run's files are the same each time.
    pub made_at: SystemTime,
}

#[derive(Debug, Clone, PartialEq)]
pub struct ScoredWord {
    pub text: String,
    pub probability: f64,
}

#[cfg(test)]
impl Caption {
    /// A caption that lasts one second from second `start`.
    pub fn sample(start: i64, text: &str) -> Self {
        let (start, end) =
            (Time::from_nanos(start * 1_000_000_000), Time::from_nanos((start + 1) * 1_000_000_000));
        Self {
            start,
            end,
            text: text.to_owned(),
            words: Vec::new(),
            class: None,
            gaze_coverage: 1.0,
            model: "test".to_owned(),
            made_at: SystemTime::UNIX_EPOCH,
        }
    }
}
