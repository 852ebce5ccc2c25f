//! The gRPC service.

mod listen;
mod run;
mod service;

pub use listen::Server;
pub use run::ServedRun;

#[allow(clippy::all, clippy::pedantic)]
pub mod proto {
    tonic::include_proto!("scanpath.v1");

    pub const DESCRIPTORS: &[u8] = tonic::include_file_descriptor_set!("descriptors");
}
