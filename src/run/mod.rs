//! The one way to turn a checked graph and a request into a running run.

pub mod arrays;
mod builder;
mod corrected;
mod correcting;
mod demand;
mod ending;
mod excerpt;
mod extraction;
mod fingerprint;
mod foresight;
mod overwrite;
pub mod print;
mod privacy;
pub mod progress;
mod replay;
mod request;
pub mod said;
mod screening;
mod sources;

pub use builder::{Builder, Run};
pub use corrected::{Anchor, holds_for};
pub use ending::Ended;
pub use extraction::{Dropped, Extraction};
pub use fingerprint::Fingerprint;
pub use privacy::privacy_of;
pub use request::{Plan, Request};
pub use screening::IsWatched;
pub use sources::check_pipelines;
