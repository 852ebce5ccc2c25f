//! Time, and the messages that travel between operators.

mod audio;
mod author;
mod caption;
mod content;
mod cover;
mod event;
mod features;
mod frame;
mod gaze;
mod geometry;
mod label_id;
mod message;
mod notice;
mod packet;
mod pixels;
mod place;
mod record;
mod signal;
mod time;
mod window;
mod word;

use std::sync::Arc;

pub use audio::Audio;
pub use author::Author;
pub use caption::{Caption, Look, ScoredWord};
pub use content::Fields;
pub use cover::{covered, regions_within};
pub use event::{Event, Label, Measures};
pub use features::Features;
pub use frame::{Attachment, Attention, Frame};
pub use gaze::{Gaze, Lens, Movement, Viewing};
pub use geometry::{Orientation, Point, Rect, Size};
pub use label_id::LabelId;
pub use notice::{Level, Notice, Reason};
pub use packet::{Coded, Packet};
pub use pixels::{Channel, Colour, Layout, OnGpu, OwnedPixels, Picture, Pixels};
pub use place::Place;
pub use record::Record;
pub use signal::Signal;
pub use time::{Time, parse_duration};
pub use window::{Predicted, Window};
pub use word::Word;

message::kinds! {
    /// Frames of video, with whatever has been joined to them.
    Frames "frames": Frame(Arc<Frame>),
    /// Samples of an eye tracker.
    Gaze "gaze": Gaze(Gaze),
    /// Stretches of sound.
    Audio "audio": Audio(Audio),
    /// Things that last a while, such as freezes.
    Events "events": Event(Event),
    /// Spoken words.
    Words "words": Word(Arc<Word>),
    /// Stretches of video, as the frames sampled from them.
    Windows "windows": Window(Arc<Window>),
    /// What a model said about a window.
    Captions "captions": Caption(Arc<Caption>),
    /// Fields of a user's own choice.
    Records "records": Record(Arc<Record>),
    /// Samples of numeric channels.
    Signal "signal": Signal(Signal),
    /// A run's notes, warnings and drops.
    Notices "notices": Notice(Arc<Notice>),
}
