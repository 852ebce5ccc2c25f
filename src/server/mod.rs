//! The gRPC service, the viewer and the metrics, on one port.

mod access;
mod convert;
mod corrections;
mod delivery;
mod footage;
mod hub;
mod library;
mod listen;
mod metrics;
mod privacy;
mod provenance;
mod push;
mod run;
mod service;
mod store;
mod studies;
pub mod subscription;
mod viewer;

pub use access::tokens::{Token, Tokens};
pub use hub::{Hub, Limits};
pub use library::Library;
pub use listen::{Access, Server};
pub use run::ServedRun;
pub use store::{Store, usual as usual_store};

use scanpath_engine::locks::lock;

#[allow(clippy::all, clippy::pedantic, missing_docs)]
pub mod proto {
    tonic::include_proto!("scanpath.v1");

    pub const DESCRIPTORS: &[u8] = tonic::include_file_descriptor_set!("descriptors");
}

/// Runs what may wait for a disk off the async threads.
async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, tonic::Status> + Send + 'static,
) -> Result<T, tonic::Status> {
    tokio::task::spawn_blocking(work).await.map_err(|bug| tonic::Status::internal(bug.to_string()))?
}
