//! Windows around events and utterances, which learn late which frames they want.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use super::sampling::{Filling, NO_FRAME, Sampling};
use crate::operator::typed::*;

/// Speech that goes on for this long with no pause is cut, which bounds how far a window looks back.
const LONGEST_UTTERANCE: Duration = Duration::from_secs(120);

struct Utterance {
    speaker: Option<String>,
    span: Range<Time>,
    words: Vec<Arc<Word>>,
}

/// A window that waits for its last frames.
struct Wanted {
    filling: Filling,
    /// The latest frame shown in it, which is sampled until the next one comes.
    last: Option<Arc<Frame>>,
}

impl Wanted {
    /// Before the first frame shown in it, that frame stands in.
    fn show(&mut self, frame: &Arc<Frame>, sampling: &Sampling) {
        let span = &self.filling.span;
        if frame.end > span.start && (frame.time < span.end || frame.time == span.start) {
            self.filling.count(frame, frame.has_gaze());
            self.sample_until(frame.time, sampling);
            self.last = Some(frame.clone());
        }
    }

    fn sample_until(&mut self, time: Time, sampling: &Sampling) {
        while let Some(last) = self.last.as_deref().filter(|_| self.filling.samples_before(time, sampling)) {
            self.filling.sampled.push(last.clone());
        }
    }
}

pub struct Centred {
    sampling: Sampling,
    pause: Duration,
    /// Whether an event's window spans it.
    spans: bool,
    /// Whether its frames have their own size, and not the windows'.
    has_whole_frames: bool,
    /// The frames that a window not yet known could have.
    history: VecDeque<Arc<Frame>>,
    /// Utterances that may go on: at most one for each speaker.
    speaking: Vec<Utterance>,
    /// The windows that wait for their frames, in order of their starts.
    wanted: VecDeque<Wanted>,
}

impl Centred {
    pub fn new(sampling: Sampling, pause: Duration, spans: bool, has_whole_frames: bool) -> Self {
        Self {
            sampling,
            pause,
            spans,
            has_whole_frames,
            history: VecDeque::new(),
            speaking: Vec::new(),
            wanted: VecDeque::new(),
        }
    }

    /// Decodes `frame` for the windows that have sampled it. Frames leave the history in order, so one pass
    /// through the video serves all windows, however they overlap.
    fn load(&mut self, frame: &Frame) -> Result<()> {
        let sampled = self.wanted.iter_mut().flat_map(|wanted| &mut wanted.filling.sampled);
        let copies =
            Vec::from_iter(sampled.filter(|copy| copy.number == frame.number && copy.picture.is_lazy()));
        if !copies.is_empty() {
            let picture = frame.picture.detach()?;
            for copy in copies {
                copy.picture = picture.clone();
            }
        }
        Ok(())
    }

    /// Decodes and sends a window. Its pixels then count towards an edge's memory limit, so windows that wait
    /// for a slow model hold the run back.
    fn send(&self, mut filling: Filling, out: &mut Output) -> Result<()> {
        if self.has_whole_frames {
            let pixels = filling.sampled.first().map_or(0, |frame| frame.picture.size().area());
            let count = filling.sampled.chunk_by(|a, b| a.number == b.number).count();
            super::memory::check(count, 0, 3 * pixels / 2)?;
        }
        for repeats in filling.sampled.chunk_by_mut(|a, b| a.number == b.number) {
            let picture = repeats[0].picture.detach()?;
            repeats.iter_mut().for_each(|frame| frame.picture = picture.clone());
        }
        out.emit(filling.into_window(&self.sampling));
        Ok(())
    }

    fn want(&mut self, span: Range<Time>, words: Vec<Arc<Word>>) {
        let place = self.wanted.partition_point(|other| other.filling.span.start <= span.start);
        let mut wanted = Wanted { filling: Filling::new(span), last: None };
        wanted.filling.words = words;
        self.history.iter().for_each(|frame| wanted.show(frame, &self.sampling));
        self.wanted.insert(place, wanted);
    }

    fn around(&self, middle: Time) -> Range<Time> {
        middle - self.sampling.length / 2..middle - self.sampling.length / 2 + self.sampling.length
    }

    /// All of an utterance, or its middle if it is longer than a window.
    fn window_of(&self, spoken: &Range<Time>) -> Range<Time> {
        if spoken.end.since(spoken.start) > self.sampling.length {
            self.around(spoken.start.midpoint(spoken.end))
        } else {
            spoken.clone()
        }
    }

    fn end_utterances(&mut self, has_ended: impl Fn(&Utterance) -> bool) {
        for utterance in self.speaking.extract_if(.., |utterance| has_ended(utterance)).collect::<Vec<_>>() {
            self.want(self.window_of(&utterance.span), utterance.words);
        }
    }

    fn hear(&mut self, word: &Arc<Word>) {
        match self.speaking.iter_mut().find(|utterance| utterance.speaker == word.speaker) {
            Some(utterance) => {
                utterance.span.end = utterance.span.end.max(word.end);
                utterance.words.push(word.clone());
            }
            None => {
                let speaker = word.speaker.clone();
                self.speaking.push(Utterance {
                    speaker,
                    span: word.start..word.end,
                    words: vec![word.clone()],
                })
            }
        }
        self.end_utterances(|utterance| {
            utterance.speaker == word.speaker
                && (word.ends_utterance
                    || utterance.span.end.since(utterance.span.start) >= LONGEST_UTTERANCE)
        });
    }
}

impl Processor for Centred {
    type Input = Message;

    fn message(&mut self, _: usize, message: Message, _: &mut Output) -> Result<()> {
        match message {
            Message::Frame(frame) => {
                self.wanted.iter_mut().for_each(|wanted| wanted.show(&frame, &self.sampling));
                self.history.push_back(frame);
            }
            Message::Word(word) => self.hear(&word),
            event => self.want(if self.spans { event.span() } else { self.around(event.time()) }, Vec::new()),
        }
        Ok(())
    }

    fn advance(&mut self, bound: Time, out: &mut Output) -> Result<()> {
        let pause = self.pause;
        self.end_utterances(|utterance| utterance.span.end + pause <= bound);
        // The earliest that a window not yet known could start.
        let spoken = self.speaking.iter().map(|utterance| self.window_of(&utterance.span).start);
        let unknown = spoken.fold(if self.spans { bound } else { self.around(bound).start }, Time::min);
        loop {
            // A window with frames that are still to be decoded waits until they have left the history.
            let oldest = self.history.front().map_or(Time::MAX, |frame| frame.time);
            let is_ready = |Wanted { filling, last }: &mut Wanted| {
                let mut frames = filling.sampled.iter().chain(last.as_deref());
                let is_decoded = frames.all(|frame| !frame.picture.is_lazy() || frame.time < oldest);
                filling.span.end < bound && filling.span.start < unknown && is_decoded
            };
            if let Some(mut wanted) = self.wanted.pop_front_if(is_ready) {
                wanted.sample_until(Time::MAX, &self.sampling);
                match wanted.last {
                    Some(_) => self.send(wanted.filling, out)?,
                    None => out.count_dropped(1, "no-frame", NO_FRAME),
                }
            } else if let Some(frame) = self.history.pop_front_if(|frame| frame.end <= unknown) {
                self.load(&frame)?;
            } else {
                break;
            }
        }
        out.advance(self.wanted.front().map_or(unknown, |wanted| wanted.filling.span.start.min(unknown)));
        Ok(())
    }

    fn finish(&mut self, out: &mut Output) -> Result<()> {
        self.advance(Time::MAX, out)
    }
}
