use std::fmt;
use std::sync::Arc;

use super::{Audio, Caption, Frame, Gaze, Time, Window};

/// What an edge carries. Cloning is cheap.
#[derive(Clone)]
pub enum Message {
    Frame(Arc<Frame>),
    Gaze(Gaze),
    Audio(Audio),
    Window(Arc<Window>),
    Caption(Arc<Caption>),
    /// Another message, already put into words for standard output.
    Line(Time, Arc<str>),
}

impl Message {
    /// The time that orders it in its stream: for a message that spans time, the start.
    pub fn time(&self) -> Time {
        match self {
            Self::Frame(frame) => frame.time,
            Self::Gaze(gaze) => gaze.time,
            Self::Audio(audio) => audio.time,
            Self::Window(window) => window.start,
            Self::Caption(caption) => caption.start,
            Self::Line(time, _) => *time,
        }
    }

    /// Roughly the memory that it keeps alive.
    pub fn bytes(&self) -> usize {
        size_of::<Self>()
            + match self {
                Self::Frame(frame) => frame.bytes(),
                Self::Gaze(_) => 0,
                Self::Audio(audio) => size_of_val(&*audio.samples),
                Self::Window(window) => window.frames.iter().map(Frame::bytes).sum(),
                Self::Caption(caption) => caption.text.len() + size_of_val(&*caption.words),
                Self::Line(_, text) => text.len(),
            }
    }
}

impl From<Frame> for Message {
    fn from(frame: Frame) -> Self {
        Self::Frame(Arc::new(frame))
    }
}

impl From<Window> for Message {
    fn from(window: Window) -> Self {
        Self::Window(Arc::new(window))
    }
}

impl From<Caption> for Message {
    fn from(caption: Caption) -> Self {
        Self::Caption(Arc::new(caption))
    }
}

/// The kinds of stream that a graph can connect.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Frames,
    Gaze,
    Audio,
    Windows,
    Captions,
}

impl Kind {
    pub const ALL: &[Self] = &[Self::Frames, Self::Gaze, Self::Audio, Self::Windows, Self::Captions];
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Frames => "frames",
            Self::Gaze => "gaze",
            Self::Audio => "audio",
            Self::Windows => "windows",
            Self::Captions => "captions",
        })
    }
}
