//! The one way to turn a checked graph and a request into a running run.

pub mod arrays;
mod builder;
mod demand;
mod excerpt;
mod extraction;
mod fingerprint;
mod foresight;
mod overwrite;
pub mod print;
pub mod progress;
mod replay;
mod request;
pub mod said;
mod sources;

pub use builder::{Builder, Run};
pub use extraction::{Dropped, Extraction};
pub use fingerprint::Fingerprint;
pub use request::{Plan, Request};
pub use sources::check_pipelines;
