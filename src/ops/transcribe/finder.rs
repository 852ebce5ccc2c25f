//! Emits each stretch of speech as one piece of sound, and goes on listening while the model is busy.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use scanpath_engine::locks::lock;

use super::stretches::{Stretch, Stretches};
use crate::operator::typed::*;

/// When each stretch that is on its way begins, and when it first gets loud.
#[derive(Clone, Default)]
pub struct Onsets(Arc<Mutex<VecDeque<(Time, Time)>>>);

impl Onsets {
    /// Returns when `stretch` first gets loud, and forgets it and any earlier stretch.
    pub fn of(&self, stretch: &Audio) -> Time {
        let mut all = lock(&self.0);
        let last = std::iter::from_fn(|| all.pop_front_if(|(start, _)| *start <= stretch.time)).last();
        last.map_or(stretch.time, |(_, onset)| onset)
    }
}

#[derive(Default)]
pub struct SpeechFinder {
    stretches: Stretches,
    pub onsets: Onsets,
}

impl SpeechFinder {
    fn emit_found(&mut self, out: &mut Output) -> Result<()> {
        for Stretch { sound, onset } in self.stretches.found.drain(..) {
            lock(&self.onsets.0).push_back((sound.time, onset));
            out.emit(sound);
        }
        Ok(())
    }
}

impl Processor for SpeechFinder {
    type Input = Audio;

    fn message(&mut self, _: usize, chunk: Audio, out: &mut Output) -> Result<()> {
        self.stretches.push(&chunk);
        self.emit_found(out)
    }

    fn advance(&mut self, bound: Time, out: &mut Output) -> Result<()> {
        self.stretches.reach(bound);
        out.advance(self.stretches.earliest().unwrap_or(bound).min(bound));
        self.emit_found(out)
    }

    fn finish(&mut self, out: &mut Output) -> Result<()> {
        self.stretches.flush();
        self.emit_found(out)
    }
}
