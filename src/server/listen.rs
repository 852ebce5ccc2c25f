//! Binds the service to a socket, with reflection and health beside it.

use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;
use tonic::transport::server::TcpIncoming;

use super::proto::DESCRIPTORS;
use super::proto::scanpath_server::ScanpathServer;
use super::run::ServedRun;
use super::service::Service;
use crate::error::{Error, Result};

/// How long clients have to take what is left when the server stops.
const GRACE: Duration = Duration::from_secs(2);

pub struct Server {
    pub address: SocketAddr,
    closing: CancellationToken,
    task: JoinHandle<Result<(), tonic::transport::Error>>,
}

/// `HOST:PORT`, or a port alone for 127.0.0.1.
fn resolve(address: &str) -> Result<SocketAddr> {
    if let Ok(port) = address.trim_start_matches(':').parse::<u16>() {
        return Ok((Ipv4Addr::LOCALHOST, port).into());
    }
    let found = address.to_socket_addrs().ok().and_then(|found| found.min_by_key(SocketAddr::is_ipv6));
    match found {
        Some(found) if found.ip().is_loopback() => Ok(found),
        Some(_) => Err(Error::input(format!(
            "--listen {address} would show the captions to anyone who can reach this machine; listen on 127.0.0.1, and reach it through an SSH tunnel"
        ))),
        None => {
            Err(Error::input(format!("--listen {address} is not an address; write it as in 127.0.0.1:50051")))
        }
    }
}

impl Server {
    pub async fn start(address: &str, run: Arc<ServedRun>) -> Result<Self> {
        let unusable = |cause| {
            Error::input(format!("cannot listen on {address}: {cause}; choose another port, or 0 for any"))
        };
        let incoming = TcpIncoming::bind(resolve(address)?).map_err(unusable)?.with_nodelay(Some(true));
        let address = incoming.local_addr().map_err(unusable)?;

        let (health, health_service) = tonic_health::server::health_reporter();
        health.set_serving::<ScanpathServer<Service>>().await;
        let reflection = || {
            tonic_reflection::server::Builder::configure()
                .register_encoded_file_descriptor_set(DESCRIPTORS)
                .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
        };
        let closing = CancellationToken::new();
        let serving = tonic::transport::Server::builder()
            .add_service(ScanpathServer::new(Service(run)))
            .add_service(health_service)
            .add_service(reflection().build_v1().map_err(Error::failed)?)
            // Python's client knows only the older version.
            .add_service(reflection().build_v1alpha().map_err(Error::failed)?)
            .serve_with_incoming_shutdown(incoming, closing.clone().cancelled_owned());
        Ok(Self { address, closing, task: tokio::spawn(serving) })
    }

    pub async fn stop(self) {
        self.closing.cancel();
        // A client that has stopped reading is not waited for.
        let _ = tokio::time::timeout(GRACE, self.task).await;
    }
}
