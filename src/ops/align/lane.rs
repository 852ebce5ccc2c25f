//! The messages of one input that wait for their frames.

use std::collections::VecDeque;
use std::sync::Arc;

use scanpath_engine::data::{Attachment, LabelId};

use crate::operator::typed::*;

pub struct Lane {
    input: &'static str,
    /// The stream's name, for an input that takes a list of streams.
    stream: Option<Arc<str>>,
    pub kind: Kind,
    /// Whether the frames are those of trials, so that what comes between them is no loss.
    pub has_pauses: bool,
    pub waiting: VecDeque<Message>,
    /// For gaze: whose it is if there are several, and the latest good sample before the first frame that waits.
    pub viewer: Option<LabelId>,
    pub last_good: Option<Gaze>,
    /// Events that a frame has been given, and that last beyond it.
    ongoing: Vec<Message>,
}

impl Lane {
    pub fn new(stream: &InputStream) -> Self {
        let is_listed = !matches!(stream.kind, Kind::Gaze | Kind::Audio | Kind::Words);
        let name = is_listed.then(|| stream.name.as_str().into());
        Self {
            input: stream.input,
            stream: name,
            kind: stream.kind,
            has_pauses: false,
            waiting: VecDeque::new(),
            viewer: None,
            last_good: None,
            ongoing: Vec::new(),
        }
    }

    pub fn attachment(&self, messages: impl IntoIterator<Item = Message>) -> Attachment {
        Attachment {
            stream: self.stream.clone(),
            ..Attachment::new(self.input, messages.into_iter().collect())
        }
    }

    /// Takes all that begins before `time`. Sound is cut there.
    pub fn take(&mut self, time: Time) -> Vec<Message> {
        let begun = self.waiting.partition_point(|message| message.time() < time);
        let taken = Vec::from_iter(self.waiting.drain(..begun));
        if self.kind != Kind::Audio {
            return taken;
        }
        let (heads, tails): (Vec<_>, Vec<_>) =
            taken.into_iter().flat_map(Audio::try_from).map(|chunk| chunk.split(time)).unzip();
        for tail in tails.into_iter().flatten().rev() {
            self.waiting.push_front(tail.into());
        }
        heads.into_iter().flatten().map(Into::into).collect()
    }

    /// The events that begin or go on while `frame` is shown.
    pub fn events_during(&mut self, frame: &Frame) -> Vec<Message> {
        self.ongoing.retain(|event| event.end() > frame.time);
        let begun = self.take(frame.end);
        self.ongoing.extend(begun);
        self.ongoing.clone()
    }

    /// The frame that this other camera shows at `time`.
    pub fn view_at(&self, time: Time) -> Option<Message> {
        self.waiting.iter().find(|view| view.span().contains(&time)).cloned()
    }

    /// Counts and forgets what ends before `time`. `is_first` says that no frame has been sent yet.
    pub fn drop_before(&mut self, time: Time, is_first: bool, out: &mut Output) {
        if self.waiting.front().is_none_or(|first| first.time() >= time) {
            return;
        }
        let mut taken = self.take(time);
        if matches!(self.kind, Kind::Events | Kind::Frames) {
            let lasting = Vec::from_iter(taken.extract_if(.., |message| message.end() > time));
            for message in lasting.into_iter().rev() {
                self.waiting.push_front(message);
            }
        }
        let what = match (self.kind, is_first) {
            (Kind::Frames, _) => return,
            _ if self.has_pauses => return out.count_filtered(taken.len(), "messages between trials"),
            (Kind::Words, _) => "words that began while no frame was shown",
            (Kind::Events, _) => "events during which no frame was shown",
            (Kind::Gaze, true) => "gaze samples before the first frame",
            (Kind::Gaze, false) => "gaze samples after the last frame or in a gap of the video",
            (Kind::Audio, true) => "audio samples before the first frame",
            (Kind::Audio, false) => "audio samples after the last frame or in a gap of the video",
            (_, true) => "signal samples before the first frame",
            (_, false) => "signal samples after the last frame or in a gap of the video",
        };
        let samples =
            |message: &Message| if let Message::Audio(chunk) = message { chunk.samples.len() } else { 1 };
        out.count_dropped(taken.iter().map(samples).sum(), "no-frame", what);
    }
}
