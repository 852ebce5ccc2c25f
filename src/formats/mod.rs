//! Readers of recordings and gaze files, and writers of results.

pub mod gaze;
pub mod neon;
mod number;
pub mod recording;
mod table;
pub mod write;

use std::collections::BTreeMap;

/// Counts what a reader leaves out, by what it was: "rows cut short".
#[derive(Debug, Default)]
pub struct Dropped(pub BTreeMap<&'static str, usize>);

impl Dropped {
    pub fn add(&mut self, what: &'static str) {
        *self.0.entry(what).or_default() += 1;
    }
}
