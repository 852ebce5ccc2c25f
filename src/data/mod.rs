//! Time, and the messages that travel between operators.

mod audio;
mod caption;
mod event;
mod frame;
mod gaze;
mod geometry;
mod message;
mod packet;
mod pixels;
mod record;
mod time;
mod window;
mod word;

pub use audio::Audio;
pub use caption::{Caption, ScoredWord};
pub use event::Event;
pub use frame::{Attention, Frame};
pub use gaze::{Gaze, Movement, Viewing};
pub use geometry::{Orientation, Point, Rect, Size};
pub use message::{Kind, Message};
pub use packet::{Coded, Packet};
pub use pixels::{Channel, Colour, Layout, OwnedPixels, Picture, Pixels};
pub use record::Record;
pub use time::{Time, parse_duration};
pub use window::{Predicted, Window};
pub use word::Word;
