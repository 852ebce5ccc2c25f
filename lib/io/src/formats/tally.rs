//! What a reader reports besides its samples: what it dropped, and the tracker's events.

use std::collections::BTreeMap;

use scanpath_engine::clock::judge::Verdict;
use scanpath_engine::data::{Reason, Time};

use super::file_event::{EventClass, FileEvent, MAX_EVENTS, holds};

const MOST_REMEMBERED: usize = 12;

#[derive(Debug, Default)]
pub struct Tally {
    /// How many items were dropped, for each reason, such as "rows cut short".
    pub dropped: BTreeMap<Reason, usize>,
    /// How many the reader was asked to remove.
    pub filtered: usize,
    /// At the end of a log whose clock starts anew for each trial: how many it has put end to end.
    pub joined_trials: u32,
    /// Texts in lower case, one of which the wanted event contains.
    sought: Vec<String>,
    /// The time of the first such event.
    pub found: Option<Time>,
    /// The latest other events, to show the user what there is to choose from.
    pub others: Vec<String>,
    /// The events to collect, if any.
    class: Option<EventClass>,
    /// The collected events. The list stops growing at one more than `MAX_EVENTS`.
    pub collected: Vec<FileEvent>,
}

impl Tally {
    /// Says whether an item with this `verdict` is kept. If not, counts it under the first name or the
    /// second.
    pub fn keeps(&mut self, verdict: Verdict, [went_back, stray]: [&'static str; 2]) -> bool {
        match verdict {
            Verdict::Kept => {}
            Verdict::WentBack => self.add("out-of-order", went_back),
            Verdict::Stray => self.add("stray-time", stray),
        }
        verdict == Verdict::Kept
    }

    pub fn seeking(texts: &[&str]) -> Self {
        Self { sought: texts.iter().map(|text| text.to_lowercase()).collect(), ..Self::default() }
    }

    pub fn collecting(class: EventClass) -> Self {
        Self { class: Some(class), ..Self::default() }
    }

    /// Whether a reader need report the tracker's messages.
    pub fn is_seeking(&self) -> bool {
        self.class == Some(EventClass::Messages) || (!self.sought.is_empty() && self.found.is_none())
    }

    pub fn collects(&self) -> Option<EventClass> {
        self.class
    }

    /// Counts one dropped item.
    pub fn add(&mut self, code: &'static str, what: &'static str) {
        self.add_many(1, code, what);
    }

    pub fn add_many(&mut self, count: usize, code: &'static str, what: &'static str) {
        if count > 0 {
            *self.dropped.entry(Reason { what, code }).or_default() += count;
        }
    }

    pub fn dropped_as_json(&self) -> serde_json::Value {
        self.dropped.iter().map(|(reason, count)| (reason.what, *count)).collect()
    }

    /// Notes a tracker's message or event.
    pub fn event(&mut self, time: Time, text: &[u8]) {
        self.search(time, text);
        self.collect_message(time, text);
    }

    /// Compares `text` with the texts that are sought.
    pub fn search(&mut self, time: Time, text: &[u8]) {
        if self.sought.is_empty() || self.found.is_some() {
            return;
        }
        let lower = String::from_utf8_lossy(text).to_lowercase();
        if self.sought.iter().any(|sought| holds(&lower, sought)) {
            self.found = Some(time);
        } else if !self.others.contains(&shown(text)) {
            self.others.drain(..self.others.len().saturating_sub(MOST_REMEMBERED - 1));
            self.others.push(shown(text));
        }
    }

    pub fn collect_message(&mut self, time: Time, text: &[u8]) {
        if self.class == Some(EventClass::Messages) {
            self.collect(FileEvent::instant(time, &String::from_utf8_lossy(text)));
        }
    }

    pub fn collect(&mut self, event: FileEvent) {
        if self.collected.len() <= MAX_EVENTS {
            self.collected.push(event);
        }
    }
}

/// The start of `cell`, safe to print.
pub fn shown(cell: &[u8]) -> String {
    String::from_utf8_lossy(cell)
        .chars()
        .take(40)
        .map(|letter| if letter.is_control() { '?' } else { letter })
        .collect()
}
