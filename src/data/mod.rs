//! Time, and the messages that travel between operators.

mod audio;
mod caption;
mod frame;
mod gaze;
mod geometry;
mod message;
mod pixels;
mod time;
mod window;

pub use audio::Audio;
pub use caption::{Caption, ScoredWord};
pub use frame::{Attention, Frame};
pub use gaze::Gaze;
pub use geometry::{Orientation, Point, Rect, Size};
pub use message::{Kind, Message};
pub use pixels::{Channel, Colour, Layout, OwnedPixels, Picture, Pixels};
pub use time::{Time, parse_duration};
pub use window::Window;
