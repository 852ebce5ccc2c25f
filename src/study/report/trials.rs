//! Cuts a recording's fixations into its trials, and leaves out those that a rule names.

use std::ops::Range;

use scanpath_io::formats::study::overview;

use super::metrics::{Fixation, Metrics};

/// A trial that counts.
pub struct Trial {
    pub record: overview::Trial,
    /// Its part of the recording's fixations.
    pub fixations: Range<usize>,
    pub metrics: Metrics,
}

/// A trial that does not count.
pub struct Excluded {
    pub recording: String,
    pub record: overview::Trial,
    pub reason: String,
}

/// Which trials are left out.
#[derive(Default)]
pub struct Rules {
    /// The least share of valid gaze.
    pub least_valid: Option<f64>,
    /// Variables, each with a value.
    pub unwanted: Vec<(String, String)>,
}

pub fn is_same_text(a: &str, b: &str) -> bool {
    a.trim().to_lowercase() == b.trim().to_lowercase()
}

/// What follows the name of a variable in trials.csv, if one of that table's own columns has the name.
pub const SUFFIX: &str = "_variable";

/// The trial's value in the column `variable` of trials.csv.
pub fn value_of(record: &overview::Trial, variable: &str) -> Option<String> {
    let named = |wanted: &str| record.variables.iter().find(|(name, _)| is_same_text(name, wanted));
    let own = named(variable).or_else(|| named(variable.strip_suffix(SUFFIX)?));
    let value = match variable.to_lowercase().as_str() {
        "picture" => record.picture.clone(),
        "trial" => Some(record.number.to_string()),
        _ => own.map(|(_, value)| value.clone()),
    };
    value.filter(|value| !value.is_empty())
}

impl Rules {
    /// Why `record` is left out, if it is.
    pub fn against(&self, record: &overview::Trial) -> Option<String> {
        let has = |(variable, value): &&(String, String)| {
            value_of(record, variable).is_some_and(|own| is_same_text(&own, value))
        };
        if let Some((variable, value)) = self.unwanted.iter().find(has) {
            return Some(format!("{variable} is {value}"));
        }
        let least = self.least_valid.filter(|&least| record.valid < least)?;
        Some(format!("under {} % valid gaze", (least * 1e4).round() / 100.0))
    }
}

/// The parts of `fixations` that lie in the trials of `records`, and those trials, not yet measured.
pub fn cut(fixations: &[Fixation], records: Vec<overview::Trial>) -> (Vec<Fixation>, Vec<Trial>) {
    let mut parts = Vec::new();
    let mut trials = Vec::new();
    for record in records {
        let Range { start: onset, end } = record.span();
        let first = parts.len();
        let ahead = &fixations[fixations.partition_point(|fixation| fixation.end <= onset)..];
        parts.extend(ahead.iter().take_while(|fixation| fixation.start < end).map(|fixation| Fixation {
            start: fixation.start.max(onset),
            end: fixation.end.min(end),
            ..*fixation
        }));
        trials.push(Trial { record, fixations: first..parts.len(), metrics: Metrics::default() });
    }
    (parts, trials)
}

impl Trial {
    /// The change of the pupil from the trial's baseline, while `label` was looked at.
    pub fn pupil_change(&self, label: usize) -> Option<f64> {
        Some(self.metrics.of_label(label).pupil.value()? - self.record.baseline?)
    }
}
