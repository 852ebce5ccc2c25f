//! When a window takes its samples, and what it has seen so far.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use scanpath_engine::data::{Frame, Message, Size, Time, Window, Word};

pub const NO_FRAME: &str = "windows in which no frame was shown";

#[derive(Clone, Copy)]
pub struct Sampling {
    pub length: Duration,
    pub step: Duration,
    pub frames: u32,
    pub size: Size,
}

impl Sampling {
    /// When sample `k` is taken in a window of `length` from `start`.
    pub fn time_of(&self, start: Time, length: Duration, k: u32) -> Time {
        start + length * (2 * k + 1) / (2 * self.frames) + Frame::ROUNDING
    }
}

/// A window that is being filled.
pub struct Filling {
    pub span: Range<Time>,
    pub sampled: Vec<Frame>,
    pub seen: u32,
    with_gaze: u32,
    pub words: Vec<Arc<Word>>,
}

impl Filling {
    pub fn new(span: Range<Time>) -> Self {
        Self { span, sampled: Vec::new(), seen: 0, with_gaze: 0, words: Vec::new() }
    }

    /// Notes a frame that is shown in it, whether or not that is sampled.
    pub fn count(&mut self, frame: &Frame, has_gaze: bool) {
        for (_, message) in frame.attached("words") {
            // A word is given to every frame that it overlaps.
            if let Message::Word(word) = message
                && !self
                    .words
                    .iter()
                    .rev()
                    .take_while(|known| known.start >= word.start)
                    .any(|known| known == word)
            {
                self.words.push(word.clone());
            }
        }
        self.seen += 1;
        self.with_gaze += u32::from(has_gaze);
    }

    /// Whether its next sample is taken before `time`.
    pub fn samples_before(&self, time: Time, sampling: &Sampling) -> bool {
        let k = self.sampled.len() as u32;
        let Range { start, end } = self.span.clone();
        k < sampling.frames && sampling.time_of(start, end.since(start), k) < time
    }

    pub fn into_window(self, sampling: &Sampling) -> Window {
        let gaze_coverage = f64::from(self.with_gaze) / f64::from(self.seen.max(1));
        let Range { start, end } = self.span;
        let frames = self.sampled;
        Window {
            start,
            end,
            frames,
            size: sampling.size,
            gaze_coverage,
            predicted: None,
            words: self.words,
            looks: None,
        }
    }
}
