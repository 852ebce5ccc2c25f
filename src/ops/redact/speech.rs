//! Redacts words, or the sound that they were said in.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use super::identifier::Identifier;
use super::identifiers::{Identifiers, SpeakerLabels, redacted};
use super::passage::{Judged, Passage};
use crate::operator::typed::*;

/// The silence before and after a word, since its times are only roughly right.
const MARGINS: (Duration, Duration) = (Duration::from_millis(200), Duration::from_millis(300));
/// A passage this far from the excerpt only shows where the next one begins, and is not worth a model's time.
const FAR: Duration = Duration::from_secs(60);
/// The sound may begin inside a cue, as that of an excerpt's log does. Its start waits this long for a word.
const FIRST_WAIT: Duration = Duration::from_secs(3);
/// Times that have been through a user's node are rounded.
const ROUNDING: Duration = Duration::from_millis(1);

pub struct Silencing {
    identifiers: Identifiers,
    passage: Passage,
    labels: SpeakerLabels,
    /// Whether it gives sound, not words.
    gives_sound: bool,
    /// The part of the recording that is run. Words come from around it too.
    excerpt: Range<Time>,
    /// The sound whose words have not all been judged.
    sound: VecDeque<Audio>,
    /// The cues that may still bring a name, by their starts and ends.
    cues: BTreeMap<(Time, Time), OpenCue>,
    silences: Vec<Range<Time>>,
    /// Whether a word has come, or the first sound has waited long enough for one.
    has_begun: bool,
}

struct OpenCue {
    /// The start of the first of its words that came. Sound is held back from there.
    held_from: Time,
    has_last_word: bool,
}

fn with_margins(span: Range<Time>) -> Range<Time> {
    span.start - MARGINS.0..span.end + MARGINS.1
}

fn touches(a: &Range<Time>, b: &Range<Time>) -> bool {
    a.start < b.end && b.start <= a.end
}

impl Silencing {
    pub fn new(identifiers: Identifiers, gives_sound: bool, excerpt: Range<Time>) -> Self {
        Self {
            identifiers,
            passage: Passage::default(),
            labels: SpeakerLabels::default(),
            gives_sound,
            excerpt,
            sound: VecDeque::new(),
            cues: BTreeMap::new(),
            silences: Vec::new(),
            has_begun: false,
        }
    }

    fn hear(&mut self, word: Word) {
        if let Some(cue) = word.cue.as_ref().filter(|_| self.gives_sound) {
            if !self.has_begun && word.start > cue.start + ROUNDING {
                // The words that never came may hold a name.
                self.silences.push(with_margins(cue.clone()));
            }
            let new = OpenCue { held_from: word.start, has_last_word: false };
            let open = self.cues.entry((cue.start, cue.end)).or_insert(new);
            open.has_last_word = word.end >= cue.end;
        }
        self.has_begun = true;
        self.passage.words.push(word);
    }

    fn judge(&mut self, out: &mut Output) -> Result<()> {
        let near = self.excerpt.start - FAR..self.excerpt.end + FAR;
        let judged = match self.passage.words.iter().any(|word| touches(&word.said_within(), &near)) {
            true => self.passage.judge(&self.identifiers)?,
            // Should any of these words reach an output after all, it is hidden.
            false => self.passage.take(|words| Ok(vec![Some(Identifier::Unclear); words.len()]))?,
        };
        if self.gives_sound {
            self.add_silences(&judged, out);
            return Ok(());
        }
        for (word, kind) in judged {
            if let Some(kind) = kind.filter(|_| self.excerpt.contains(&word.start)) {
                out.count_filtered(1, kind.counted_as());
            }
            out.emit(redacted(word, kind, &mut self.labels));
        }
        Ok(())
    }

    fn add_silences(&mut self, judged: &Judged, out: &mut Output) {
        for (index, (word, kind)) in judged.iter().enumerate() {
            let Some(kind) = kind else { continue };
            let mut silence = with_margins(word.start..word.end);
            if let Some(cue) = &word.cue {
                let open = self.cues.get(&(cue.start, cue.end));
                silence = with_margins(open.map_or(cue.start, |open| open.held_from)..cue.end);
            }
            // Whisper can give a part of a word to the pause beside it.
            if let Some((before, _)) = judged[..index].last() {
                silence.start = silence.start.min(before.end);
            }
            if let Some((after, _)) = judged.get(index + 1) {
                silence.end = silence.end.max(after.start);
            }
            if touches(&silence, &self.excerpt) {
                out.count_filtered(1, kind.counted_as());
            }
            self.silences.push(silence);
        }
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
                self.hear(Arc::unwrap_or_clone(word));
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
        self.cues.retain(|(_, end), _| *end >= unjudged);
        let undecided = self.cues.values().map(|cue| cue.held_from).fold(unjudged, Time::min);
        self.has_begun |= self.sound.front().is_some_and(|first| bound >= first.time + FIRST_WAIT);
        while let Some(chunk) =
            self.sound.pop_front_if(|chunk| self.has_begun && chunk.end() + MARGINS.0 <= undecided)
        {
            self.silences.retain(|silence| silence.end > chunk.time);
            out.emit(self.silenced(chunk));
        }
        out.advance(self.sound.front().map_or(unjudged, |chunk| chunk.time.min(unjudged)));
        Ok(())
    }

    fn finish(&mut self, out: &mut Output) -> Result<()> {
        self.judge(out)?;
        // The run has stopped inside these cues, and the words that never came may hold a name.
        let heard_until = self.sound.back().map_or(Time::MIN, Audio::end);
        for ((_, end), cue) in std::mem::take(&mut self.cues) {
            if !cue.has_last_word && end > heard_until {
                self.silences.push(with_margins(cue.held_from..end));
            }
        }
        self.advance(Time::MAX, out)
    }
}
