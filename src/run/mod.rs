//! The one way to turn a checked graph and a request into a running run.

mod builder;
mod changes;
mod corrections;
mod ending;
mod extraction;
mod fingerprint;
mod ongoing;
pub mod output;
mod overwrite;
mod pixel_use;
mod privacy;
mod replay;
mod request;
pub mod said;
mod sources;

pub use builder::{Builder, Run};
pub use changes::{Changer, Refusal};
pub use corrections::corrected::{Anchor, holds_for};
pub use ending::Ended;
pub use extraction::{Dropped, Extraction};
pub use fingerprint::Fingerprint;
pub use privacy::privacy_of;
pub use privacy::screening::IsWatched;
pub use request::{Plan, Request};
pub use sources::check_pipelines;
