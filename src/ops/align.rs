use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use super::{Configured, Context, Node, Op, PixelUse};
use crate::config::{FromValue, Keys, Shape, Value, choice};
use crate::data::{Audio, Frame, Gaze, Kind, Message, Point, Time, Word};
use crate::engine::{Behaviour, Operator, Output};
use crate::error::Result;
use crate::graph::{Carries, InputPort, OpKind, Ports};

pub use overlap::Overlap;

mod overlap;
#[cfg(test)]
mod tests;

pub const OP: super::Kind = OpKind {
    name: "align",
    about: "Gives each frame the gaze, the sound and the words of its time. What belongs to no frame is counted as dropped.",
    configure,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Assign {
    During,
    Nearest,
    Interpolate,
}

impl Assign {
    const OPTIONS: &[(&str, Self)] =
        &[("during", Self::During), ("nearest", Self::Nearest), ("interpolate", Self::Interpolate)];
}

impl FromValue for Assign {
    fn shape() -> Shape {
        Shape::choice(Self::OPTIONS)
    }

    fn from_value(value: &Value) -> Result<Self, String> {
        choice(value, Self::OPTIONS)
    }
}

#[derive(Clone, Copy)]
struct Config {
    assign: Assign,
    max_gap: Duration,
}

fn configure(keys: &mut Keys) -> Configured {
    let assign = keys.or(
        "assign",
        "during",
        "`during` gives a frame the gaze from its own time up to the next frame's. `nearest` gives each sample to the nearest \
         frame. `interpolate` gives a frame one point at its own time. Sound is always cut as in `during`.",
    );
    let max_gap = keys.or(
        "max_gap",
        "75ms",
        "For `interpolate`: the longest time between two good samples that is bridged, up to 5s.",
    );
    if max_gap > Duration::from_secs(5) {
        keys.reject("max_gap", "the limit is 5s");
    }
    let inputs = [
        InputPort::new("frames", &[Kind::Frames]),
        InputPort::new("gaze", &[Kind::Gaze]).optional().gives(Carries::Gaze),
        InputPort::new("audio", &[Kind::Audio]).optional().gives(Carries::Audio),
        InputPort::new("words", &[Kind::Words]).optional().gives(Carries::Words),
    ];
    (Ports::new(inputs, Kind::Frames), Box::new(Config { assign, max_gap }))
}

impl Op for Config {
    fn pixel_use(&self, _: &Node) -> PixelUse {
        PixelUse::Nothing
    }

    fn open(&self, node: &Node, _: &mut Context) -> Result<Behaviour> {
        Ok(Behaviour::operator(Align {
            words: node.inputs[3].as_ref().map(|_| VecDeque::new()),
            ..Align::new(*self, node.inputs[1].is_some(), node.inputs[2].is_some())
        }))
    }
}

/// With no frame waiting, gaze and sound older than this can belong to none that is still to come.
const MEMORY: Duration = Duration::from_secs(5);

struct Align {
    config: Config,
    frames: VecDeque<Frame>,
    /// `None` if that input is not connected.
    gaze: Option<VecDeque<Gaze>>,
    audio: Option<VecDeque<Audio>>,
    words: Option<VecDeque<Word>>,
    /// The latest good sample that has left `gaze`.
    last_good: Option<Gaze>,
    /// Where the last frame sent ends.
    shown_until: Time,
    overlap: Overlap,
}

impl Align {
    fn new(config: Config, gaze: bool, audio: bool) -> Self {
        let (gaze, audio) = (gaze.then(VecDeque::new), audio.then(VecDeque::new));
        Self {
            config,
            frames: VecDeque::new(),
            gaze,
            audio,
            words: None,
            last_good: None,
            shown_until: Time::MIN,
            overlap: Default::default(),
        }
    }

    /// Once the inputs have passed this time, all that `frame` needs is here, and so is the next frame.
    fn settled_at(&self, frame: &Frame) -> Time {
        match self.config.assign {
            Assign::Interpolate => frame.end.max(frame.time + self.config.max_gap),
            Assign::During | Assign::Nearest => frame.end,
        }
    }

    fn take_gaze(&mut self, before: Time) -> Vec<Gaze> {
        let Some(waiting) = &mut self.gaze else { return Vec::new() };
        let taken: Vec<Gaze> =
            waiting.drain(..waiting.partition_point(|sample| sample.time < before)).collect();
        self.last_good = taken.iter().rfind(|sample| sample.position.is_some()).copied().or(self.last_good);
        taken
    }

    fn take_audio(&mut self, before: Time) -> Vec<Audio> {
        let Some(waiting) = &mut self.audio else { return Vec::new() };
        let begun = waiting.partition_point(|chunk| chunk.time < before);
        let (heads, tails): (Vec<_>, Vec<_>) =
            waiting.drain(..begun).map(|chunk| chunk.split(before)).unzip();
        tails.into_iter().flatten().rev().for_each(|tail| waiting.push_front(tail));
        heads.into_iter().flatten().collect()
    }

    fn take_words(&mut self, before: Time) -> Option<Arc<[Word]>> {
        self.words
            .as_mut()
            .map(|words| words.drain(..words.partition_point(|word| word.start < before)).collect())
    }

    fn drop_before(&mut self, gaze: Time, audio: Time, out: &mut Output) {
        out.count_dropped(
            self.take_words(gaze).map_or(0, |words| words.len()),
            "words that began while no frame was shown",
        );
        let (gaze, audio) = (
            self.take_gaze(gaze).len(),
            self.take_audio(audio).iter().map(|chunk| chunk.samples.len()).sum(),
        );
        out.count_dropped(
            gaze,
            if self.shown_until > Time::MIN {
                "gaze samples after the last frame or in a gap of the video"
            } else {
                "gaze samples before the first frame"
            },
        );
        out.count_dropped(
            audio,
            if self.shown_until > Time::MIN {
                "audio samples after the last frame or in a gap of the video"
            } else {
                "audio samples before the first frame"
            },
        );
    }

    fn send_first(&mut self, out: &mut Output) {
        let Some(mut frame) = self.frames.pop_front() else { return };
        let nearest = self.config.assign == Assign::Nearest;
        // Also after a gap, where a live camera was away.
        if self.shown_until < frame.time {
            let reach = if nearest { (frame.end.since(frame.time) / 2).min(MEMORY) } else { Duration::ZERO };
            self.drop_before(frame.time - reach, frame.time, out);
        }
        self.shown_until = frame.end;
        if self.gaze.is_some() {
            let point = (self.config.assign == Assign::Interpolate).then(|| self.interpolate(frame.time));
            let taken = self.take_gaze(
                if nearest && self.frames.front().is_some_and(|next| next.time == frame.end) {
                    frame.time.midpoint(frame.end)
                } else {
                    frame.end
                },
            );
            let samples = point.map_or(taken, Vec::from_iter);
            frame.gaze = Some(samples.into_iter().map(|sample| sample.on(frame.picture.size())).collect());
            self.overlap.see_video(frame.time, frame.end);
        }
        if self.audio.is_some() {
            frame.audio = Some(self.take_audio(frame.end).into());
        }
        frame.words = self.take_words(frame.end);
        out.emit(frame);
    }

    /// The point at `time` between the good samples on either side, if they are close enough.
    fn interpolate(&self, time: Time) -> Option<Gaze> {
        let after = *self.gaze.as_ref()?.iter().find(|sample| sample.position.is_some())?;
        if after.time == time {
            return Some(after);
        }
        let before = self.last_good.filter(|before| after.time.since(before.time) <= self.config.max_gap)?;
        let share = time.since(before.time).div_duration_f64(after.time.since(before.time));
        let mix = |from: f64, to: f64| from + (to - from) * share;
        let position = before
            .position
            .zip(after.position)
            .map(|(from, to)| Point { x: mix(from.x, to.x), y: mix(from.y, to.y) });
        Some(Gaze {
            time,
            position,
            pupil: before.pupil.zip(after.pupil).map(|(from, to)| mix(from, to)),
            ..before
        })
    }
}

impl Operator for Align {
    fn message(&mut self, _: usize, message: Message, _: &mut Output) -> Result<()> {
        match message {
            Message::Frame(frame) => self.frames.push_back(Arc::unwrap_or_clone(frame)),
            Message::Gaze(sample) => {
                self.overlap.see_gaze(&sample);
                self.gaze.get_or_insert_default().push_back(sample);
            }
            Message::Audio(chunk) => self.audio.get_or_insert_default().push_back(chunk),
            Message::Word(word) => self.words.get_or_insert_default().push_back(Arc::unwrap_or_clone(word)),
            _ => unreachable!("the graph check lets nothing else in"),
        }
        Ok(())
    }

    fn advance(&mut self, bound: Time, out: &mut Output) -> Result<()> {
        while self.frames.front().is_some_and(|frame| self.settled_at(frame) < bound) {
            self.send_first(out);
        }
        if self.frames.is_empty() {
            // Only whole chunks, so that where sound is cut does not depend on when bounds arrive.
            let straddling = self.audio.iter().flatten().find(|chunk| chunk.end() > bound - MEMORY);
            self.drop_before(bound - MEMORY, straddling.map_or(bound, |chunk| chunk.time), out);
        }
        out.advance(self.frames.front().map_or(bound, |frame| frame.time));
        Ok(())
    }

    fn finish(&mut self, out: &mut Output) -> Result<()> {
        while !self.frames.is_empty() {
            self.send_first(out);
        }
        self.drop_before(Time::MAX, Time::MAX, out);
        self.overlap.doubt().inspect(|doubt| crate::report::warn(doubt));
        Ok(())
    }
}
