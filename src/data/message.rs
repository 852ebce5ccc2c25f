use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use super::{Audio, Caption, Event, Frame, Gaze, Record, Time, Window, Word};

/// What an edge carries. Cloning is cheap.
#[derive(Clone)]
pub enum Message {
    Frame(Arc<Frame>),
    Gaze(Gaze),
    Audio(Audio),
    Event(Event),
    Word(Arc<Word>),
    Window(Arc<Window>),
    Caption(Arc<Caption>),
    Record(Arc<Record>),
    /// Stands for another message that has been put into words or into a log.
    Line(Time, Arc<str>),
}

impl Message {
    /// The time that orders it in its stream: for a message that spans time, the start.
    pub fn time(&self) -> Time {
        match self {
            Self::Frame(frame) => frame.time,
            Self::Gaze(gaze) => gaze.time,
            Self::Audio(audio) => audio.time,
            Self::Event(event) => event.start,
            Self::Word(word) => word.start,
            Self::Window(window) => window.start,
            Self::Caption(caption) => caption.start,
            Self::Record(record) => record.start,
            Self::Line(time, _) => *time,
        }
    }

    pub fn end(&self) -> Time {
        match self {
            Self::Frame(frame) => frame.end,
            Self::Audio(audio) => audio.end(),
            Self::Event(event) => event.end,
            Self::Word(word) => word.end,
            Self::Window(window) => window.end,
            Self::Caption(caption) => caption.end,
            Self::Record(record) => record.end,
            Self::Gaze(_) | Self::Line(..) => self.time(),
        }
    }

    /// What there is of it in `span`. Only sound is cut; all else goes by its time.
    pub fn within(self, span: &Range<Time>) -> Option<Self> {
        match self {
            Self::Audio(audio) => audio.split(span.start).1?.split(span.end).0.map(Self::Audio),
            other => span.contains(&other.time()).then_some(other),
        }
    }

    /// Roughly the memory that it keeps alive.
    pub fn bytes(&self) -> usize {
        size_of::<Self>()
            + match self {
                Self::Frame(frame) => frame.bytes(),
                Self::Gaze(_) | Self::Event(_) => 0,
                Self::Audio(audio) => size_of_val(&*audio.samples),
                Self::Word(word) => word.text.len(),
                Self::Window(window) => window.frames.iter().map(Frame::bytes).sum(),
                Self::Caption(caption) => caption.text.len() + size_of_val(&*caption.words),
                Self::Record(record) => record.json().len(),
                Self::Line(_, text) => text.len(),
            }
    }
}

macro_rules! messages_from {
    ($($variant:ident),*) => {$(
        impl From<$variant> for Message {
            fn from(content: $variant) -> Self {
                Self::$variant(content.into())
            }
        }
    )*};
}

messages_from!(Frame, Gaze, Audio, Event, Word, Window, Caption, Record);

/// The kinds of stream that a graph can connect.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// Frames of video, with whatever has been joined to them.
    Frames,
    /// Samples of an eye tracker.
    Gaze,
    /// Stretches of sound.
    Audio,
    /// Things that last a while, such as freezes.
    Events,
    /// Spoken words.
    Words,
    /// Stretches of video, as the frames sampled from them.
    Windows,
    /// What a model said about a window.
    Captions,
    /// Fields of a user's own choice.
    Records,
}

impl Kind {
    /// Every kind.
    pub const ALL: &[Self] = &[
        Self::Frames,
        Self::Gaze,
        Self::Audio,
        Self::Events,
        Self::Words,
        Self::Windows,
        Self::Captions,
        Self::Records,
    ];
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}
