//! Redacts words, or the sound that they were said in.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use super::identifiers::{Identifiers, Passage, SpeakerLabels, redacted};
use crate::operator::typed::*;

/// The silence before and after a word, since its times are only roughly right.
const MARGINS: (Duration, Duration) = (Duration::from_millis(200), Duration::from_millis(300));

pub struct Silencing {
    identifiers: Identifiers,
    passage: Passage,
    labels: SpeakerLabels,
    /// Whether it gives sound, not words.
    gives_sound: bool,
    /// The sound whose words have not all been judged.
    sound: VecDeque<Audio>,
    silences: Vec<Range<Time>>,
}

/// Whether `b` has an even share of one cue with `a`, so that neither has its true times.
fn shares_a_cue(a: &Word, b: &Word) -> bool {
    let is_as_long = a.end.since(a.start).abs_diff(b.end.since(b.start)) < Duration::from_micros(1);
    !a.ends_utterance && a.end == b.start && is_as_long
}

impl Silencing {
    pub fn new(identifiers: Identifiers, gives_sound: bool) -> Self {
        let (passage, labels, sound, silences) = Default::default();
        Self { identifiers, passage, labels, gives_sound, sound, silences }
    }

    fn judge(&mut self, out: &mut Output) -> Result<()> {
        let judged = self.passage.judge(&self.identifiers)?;
        judged.iter().flat_map(|(_, kind)| *kind).for_each(|kind| out.count_filtered(1, kind.counted_as()));
        if self.gives_sound {
            let mut next = 0;
            for run in judged.chunk_by(|a, b| shares_a_cue(&a.0, &b.0)) {
                let (before, after) = (judged[..next].last(), judged.get(next + run.len()));
                next += run.len();
                if run.iter().any(|(_, kind)| kind.is_some()) {
                    // Whisper can give a part of a word to the pause beside it.
                    let (start, end) = (run[0].0.start - MARGINS.0, run[run.len() - 1].0.end + MARGINS.1);
                    let start = before.map_or(start, |(word, _)| word.end.min(start));
                    self.silences.push(start..after.map_or(end, |(word, _)| word.start.max(end)));
                }
            }
        } else {
            judged.into_iter().for_each(|(word, kind)| out.emit(redacted(word, kind, &mut self.labels)));
        }
        Ok(())
    }

    fn silenced(&self, chunk: Audio) -> Audio {
        let index =
            |time: Time| ((time.since(chunk.time) * chunk.rate).as_secs() as usize).min(chunk.samples.len());
        let mut samples = chunk.samples.to_vec();
        self.silences.iter().for_each(|silence| samples[index(silence.start)..index(silence.end)].fill(0.0));
        Audio::new(chunk.time, chunk.rate, samples)
    }
}

impl Processor for Silencing {
    type Input = Message;

    fn message(&mut self, _: usize, message: Message, out: &mut Output) -> Result<()> {
        match message {
            Message::Word(word) => {
                if self.passage.has_ended(word.start) {
                    self.judge(out)?;
                }
                self.passage.words.push(Arc::unwrap_or_clone(word));
            }
            Message::Audio(chunk) => self.sound.push_back(chunk),
            _ => unreachable!("the graph's check lets no other kind in"),
        }
        Ok(())
    }

    fn advance(&mut self, bound: Time, out: &mut Output) -> Result<()> {
        if self.passage.has_ended(bound) {
            self.judge(out)?;
        }
        let unjudged = self.passage.words.first().map_or(bound, |word| word.start);
        while let Some(chunk) = self.sound.pop_front_if(|chunk| chunk.end() + MARGINS.0 <= unjudged) {
            self.silences.retain(|silence| silence.end > chunk.time);
            out.emit(self.silenced(chunk));
        }
        out.advance(self.sound.front().map_or(unjudged, |chunk| chunk.time.min(unjudged)));
        Ok(())
    }

    fn finish(&mut self, out: &mut Output) -> Result<()> {
        self.judge(out).and_then(|()| self.advance(Time::MAX, out))
    }
}
