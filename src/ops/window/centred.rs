//! Windows around events and utterances, which learn late which frames they want.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use super::Config;
use crate::data::{Frame, Message, Time, Window, Word};
use crate::engine::{Operator, Output};
use crate::error::Result;

/// Speech that goes on for this long with no pause is cut, which bounds how far a window looks back.
const LONGEST_UTTERANCE: Duration = Duration::from_secs(120);

struct Utterance {
    speaker: Option<String>,
    span: Range<Time>,
}

pub struct Centred {
    config: Config,
    history: VecDeque<Arc<Frame>>,
    /// Utterances that may go on: at most one for each speaker.
    speaking: Vec<Utterance>,
    /// Windows that wait for their last frames, in order.
    wanted: VecDeque<Range<Time>>,
}

impl Centred {
    pub(super) fn new(config: Config) -> Self {
        Self { config, history: VecDeque::new(), speaking: Vec::new(), wanted: VecDeque::new() }
    }

    fn want(&mut self, span: Range<Time>) {
        self.wanted.insert(self.wanted.partition_point(|other| other.start <= span.start), span);
    }

    fn around(&self, middle: Time) -> Range<Time> {
        middle - self.config.length / 2..middle - self.config.length / 2 + self.config.length
    }

    /// All of an utterance, or its middle if it is longer than a window.
    fn window_of(&self, spoken: &Range<Time>) -> Range<Time> {
        if spoken.end.since(spoken.start) > self.config.length {
            self.around(spoken.start.midpoint(spoken.end))
        } else {
            spoken.clone()
        }
    }

    fn end_utterances(&mut self, has_ended: impl Fn(&Utterance) -> bool) {
        for utterance in self.speaking.extract_if(.., |utterance| has_ended(utterance)).collect::<Vec<_>>() {
            self.want(self.window_of(&utterance.span));
        }
    }

    fn hear(&mut self, word: &Word) {
        match self.speaking.iter_mut().find(|utterance| utterance.speaker == word.speaker) {
            Some(utterance) => utterance.span.end = utterance.span.end.max(word.end),
            None => {
                self.speaking.push(Utterance { speaker: word.speaker.clone(), span: word.start..word.end })
            }
        }
        self.end_utterances(|utterance| {
            utterance.speaker == word.speaker
                && (word.ends_utterance
                    || utterance.span.end.since(utterance.span.start) >= LONGEST_UTTERANCE)
        });
    }

    /// `None` if no frame was shown in `span`. Before the first frame and after the last, those stand in.
    fn window(&self, span: Range<Time>) -> Option<Window> {
        let shown = self
            .history
            .iter()
            .filter(|frame| frame.end > span.start && (frame.time < span.end || frame.time == span.start));
        let shown: Vec<&Arc<Frame>> = Some(shown.collect()).filter(|shown: &Vec<_>| !shown.is_empty())?;
        let at = |time: Time| {
            Frame::clone(shown[shown.partition_point(|frame| frame.time <= time).saturating_sub(1)])
        };
        let frames = (0..self.config.frames)
            .map(|k| at(self.config.sample_time(span.start, span.end.since(span.start), k)))
            .collect();
        let gaze_coverage = shown.iter().filter(|frame| frame.gazed_pixels().next().is_some()).count() as f64
            / shown.len() as f64;
        Some(Window {
            start: span.start,
            end: span.end,
            frames,
            size: self.config.size,
            gaze_coverage,
            predicted: None,
        })
    }
}

impl Operator for Centred {
    fn message(&mut self, _: usize, message: Message, _: &mut Output) -> Result<()> {
        match message {
            Message::Frame(frame) => self.history.push_back(frame),
            Message::Event(event) => self.want(self.around(event.start)),
            Message::Word(word) => self.hear(&word),
            _ => unreachable!("the graph check lets nothing else in"),
        }
        Ok(())
    }

    fn advance(&mut self, bound: Time, out: &mut Output) -> Result<()> {
        let pause = self.config.pause;
        self.end_utterances(|utterance| utterance.span.end + pause <= bound);
        // The earliest that a window not yet known could start.
        let unknown = self
            .speaking
            .iter()
            .map(|utterance| self.window_of(&utterance.span).start)
            .fold(self.around(bound).start, Time::min);
        while let Some(span) = self.wanted.pop_front_if(|span| span.end < bound && span.start < unknown) {
            match self.window(span) {
                Some(window) => out.emit(window),
                None => out.count_dropped(1, "windows in which no frame was shown"),
            }
        }
        let earliest = self.wanted.front().map_or(unknown, |span| span.start.min(unknown));
        while self.history.pop_front_if(|frame| frame.end <= earliest).is_some() {}
        out.advance(earliest);
        Ok(())
    }

    fn finish(&mut self, out: &mut Output) -> Result<()> {
        self.advance(Time::MAX, out)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::{Event, Size};

    fn millis(millis: i64) -> Time {
        Time::from_nanos(millis * 1_000_000)
    }

    /// The start, end and frames of each window of up to 1 s and 4 frames, over 5 s of frames at 10 a second.
    fn windows(mut inputs: Vec<(usize, Message)>) -> Vec<(i64, i64, Vec<u64>)> {
        let second = Duration::from_secs(1);
        inputs.extend(
            (0..50).map(|number| (0, Frame::sample(number as u64, number * 100, number * 100 + 100).into())),
        );
        let describe = |message: &Message| {
            let Message::Window(window) = message else { panic!() };
            (
                window.start.nanos() / 1_000_000,
                window.end.nanos() / 1_000_000,
                window.frames.iter().map(|frame| frame.number).collect(),
            )
        };
        let config =
            Config { length: second, step: second, frames: 4, size: Size::new(8, 8), pause: second / 2 };
        Output::of(Centred::new(config), inputs).emitted().map(describe).collect()
    }

    fn word(start: i64, end: i64, speaker: &str) -> (usize, Message) {
        (
            2,
            Word {
                start: millis(start),
                end: millis(end),
                text: String::new(),
                speaker: Some(speaker.into()),
                ends_utterance: false,
            }
            .into(),
        )
    }

    #[test]
    fn a_window_is_centred_on_an_onset_and_keeps_its_length_at_the_edges() {
        let event = |at| {
            (1, Event { start: millis(at), end: millis(9000), kind: "freeze".into(), centre: None }.into())
        };
        let expected = [
            (-400, 600, vec![0, 0, 2, 4]),
            (2000, 3000, vec![21, 23, 26, 28]),
            (4400, 5400, vec![45, 47, 49, 49]),
        ];
        assert_eq!(windows(vec![event(100), event(2500), event(4900), event(8000)]), expected);
    }

    #[test]
    fn a_short_utterance_is_spanned_and_a_long_one_gives_its_middle() {
        let words =
            vec![word(200, 400, "a"), word(500, 600, "a"), word(1500, 3000, "a"), word(3200, 4500, "a")];
        assert_eq!(windows(words), [(200, 600, vec![2, 3, 4, 5]), (2500, 3500, vec![26, 28, 31, 33])]);
    }

    #[test]
    fn speakers_who_overlap_get_a_window_each_in_order() {
        let starts: Vec<i64> = windows(vec![word(0, 2000, "a"), word(300, 500, "b"), word(2000, 4000, "a")])
            .iter()
            .map(|window| window.0)
            .collect();
        assert_eq!(starts, [300, 1500]);
    }
}
