//! Finds recordings and their streams, and puts each stream on the recording clock.

mod camera;
mod clocks;
pub mod files;
pub mod first_manifest;
mod gaze;
mod gaze_text;
pub mod inspect;
mod keys;
mod locate;
mod located;
pub mod manifest;
mod moments;
mod overlap;
mod pictures;
mod placement;
pub mod search;
mod series;
mod sound;
mod sources;
mod speakers;
mod stored_video;
pub mod sync;

pub use camera::{Camera, CameraReader};
pub use files::Recording;
pub use gaze::StoredGaze;
pub use gaze_text::GazeParser;
pub use keys::StreamKeys;
pub use locate::logged_camera;
pub use located::{Located, Origin};
pub use moments::Moments;
pub use overlap::Overlap;
pub use placement::Placement;
pub use series::{Messages, Series};
pub use sound::SoundReader;
pub use sources::{Sources, StreamRequest};
pub use speakers::{MOST, SpeakerKeys, Speakers, talks_most};
