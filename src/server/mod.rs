//! The gRPC service, the viewer and the metrics, on one port.

mod convert;
mod corrections;
mod feed;
mod footage;
mod guard;
mod hub;
mod library;
mod listen;
mod metrics;
mod peers;
mod privacy;
mod provenance;
mod publish;
mod push;
mod run;
mod service;
mod starting;
mod stills;
mod store;
mod subscriber;
mod subscription;
mod viewer;

pub use guard::Token;
pub use hub::{Hub, Limits};
pub use library::Library;
pub use listen::{Access, Server};
pub use run::ServedRun;
pub use store::Store;

use crate::sync::lock;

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

impl From<crate::error::Error> for tonic::Status {
    fn from(error: crate::error::Error) -> Self {
        match error {
            crate::error::Error::Input(message) => Self::failed_precondition(message),
            crate::error::Error::Failed(message) => Self::internal(message),
        }
    }
}
