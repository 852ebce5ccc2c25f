//! Finds recordings and their streams, and puts each stream on the recording clock.

mod clocks;
pub mod corrections;
pub mod find;
pub mod first_manifest;
pub mod folder;
mod gaze;
pub mod inspect;
mod moments;
mod series;
pub mod settings;
mod sound;
mod speakers;
pub mod stream_clock;
pub mod sync;
#[cfg(test)]
mod tests;
pub mod trials;
pub mod video;

pub use find::locate::logged_camera;
pub use find::located::Home;
pub use find::located::is_usual;
pub use find::located::{Located, Origin};
pub use find::sources::{AsOf, Sources, StreamRequest};
pub use folder::Recording;
pub use gaze::StoredGaze;
pub use gaze::overlap::Overlap;
pub use gaze::placement::Placement;
pub use gaze::text::GazeParser;
pub use moments::Moments;
pub use series::{Messages, Series};
pub use settings::hiding::Hiding;
pub use settings::keys::StreamKeys;
pub use sound::SoundReader;
pub use speakers::{MOST, SpeakerKeys, Speakers, talks_most};
pub use stream_clock::StreamClock;
pub use trials::Trials;
pub use video::camera::Camera;
pub use video::reader::CameraReader;
