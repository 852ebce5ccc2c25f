//! What a reader meets besides its samples.

use std::collections::BTreeMap;

use super::number::shown;
use crate::data::Time;

const MOST_REMEMBERED: usize = 12;

#[derive(Debug, Default)]
pub struct Tally {
    /// What was left out, by what it was: "rows cut short".
    pub dropped: BTreeMap<&'static str, usize>,
    /// Texts in lower case, one of which the wanted event contains.
    sought: Vec<String>,
    /// The time of the first such event.
    pub found: Option<Time>,
    /// The latest other events, to show the user what there is to choose from.
    pub others: Vec<String>,
}

impl Tally {
    pub fn seeking(texts: &[&str]) -> Self {
        Self { sought: texts.iter().map(|text| text.to_lowercase()).collect(), ..Self::default() }
    }

    pub fn is_seeking(&self) -> bool {
        !self.sought.is_empty() && self.found.is_none()
    }

    pub fn add(&mut self, what: &'static str) {
        *self.dropped.entry(what).or_default() += 1;
    }

    /// Notes a tracker's message or event.
    pub fn event(&mut self, time: Time, text: &[u8]) {
        if !self.is_seeking() {
            return;
        }
        let lower = String::from_utf8_lossy(text).to_lowercase();
        // `TRIAL 1` must not be found in `TRIAL 10`.
        let holds = |sought: &String| {
            lower
                .match_indices(sought)
                .any(|(at, _)| !lower[at + sought.len()..].starts_with(|next: char| next.is_ascii_digit()))
        };
        if self.sought.iter().any(holds) {
            self.found = Some(time);
        } else if !self.others.contains(&shown(text)) {
            self.others.drain(..self.others.len().saturating_sub(MOST_REMEMBERED - 1));
            self.others.push(shown(text));
        }
    }
}
