//! Binds the service, the viewer and the metrics to one socket.

use std::net::{Ipv4Addr, SocketAddr, TcpListener, ToSocketAddrs};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::routing::get;
use axum_server::Handle;
use axum_server::tls_rustls::{RustlsAcceptor, RustlsConfig};
use hyper_util::rt::{TokioExecutor, TokioTimer};
use hyper_util::server::conn::auto::Builder;
use scanpath_engine::error::{Error, Result};
use tokio::task::JoinHandle;
use tonic::service::Routes;

use super::access::guard::{self, Guard};
use super::access::peers::PeerAcceptor;
use super::access::tokens::Tokens;
use super::hub::Hub;
use super::proto::DESCRIPTORS;
use super::proto::scanpath_server::ScanpathServer;
use super::service::{MAX_MESSAGE_BYTES, MAX_PUSH_BYTES, Service};
use super::{metrics, viewer};

/// How long clients have to take what is left when the server stops.
const GRACE: Duration = Duration::from_secs(2);
/// A peer that has vanished is noticed after twice this, and its place is freed.
const PING: Duration = Duration::from_secs(60);
/// What a client that does not read can make the server hold, for each subscription.
const SEND_BUFFER: usize = 64 << 10;

/// What guards a server.
pub struct Access {
    pub tokens: Option<Tokens>,
    /// The files of the certificate chain and of its key.
    pub tls: Option<(PathBuf, PathBuf)>,
    pub allows_no_tls: bool,
}

pub struct Server {
    pub address: SocketAddr,
    pub viewer: String,
    handle: Handle<SocketAddr>,
    task: JoinHandle<std::io::Result<()>>,
}

/// `HOST:PORT`, or a port alone for 127.0.0.1.
fn resolve(address: &str, access: &Access) -> Result<SocketAddr> {
    if let Ok(port) = address.trim_start_matches(':').parse::<u16>() {
        return Ok((Ipv4Addr::LOCALHOST, port).into());
    }
    let fault = match address.to_socket_addrs().ok().and_then(|found| found.min_by_key(SocketAddr::is_ipv6)) {
        None => "is not an address; write it as in 127.0.0.1:50051",
        Some(found) if found.ip().is_loopback() => return Ok(found),
        Some(_) if access.tokens.is_none() => {
            "would show the recordings to anyone who can reach this machine; give a token in --token-file or \
             SCANPATH_TOKEN, or listen on 127.0.0.1"
        }
        Some(_) if access.tls.is_none() && !access.allows_no_tls => {
            "would send the token and the recordings unencrypted; give --tls-cert and --tls-key, or --no-tls \
             if something else encrypts them"
        }
        Some(found) => return Ok(found),
    };
    Err(Error::input(format!("--listen {address} {fault}")))
}

async fn grpc(hub: &Arc<Hub>) -> Result<Router> {
    let (health, health_service) = tonic_health::server::health_reporter();
    health.set_serving::<ScanpathServer<Service>>().await;
    let reflection = || {
        tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(DESCRIPTORS)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
    };
    let service =
        |most_bytes| ScanpathServer::new(Service(hub.clone())).max_decoding_message_size(most_bytes);
    let routes =
        Routes::from(Router::new().route_service("/scanpath.v1.Scanpath/Push", service(MAX_PUSH_BYTES)))
            .add_service(service(MAX_MESSAGE_BYTES))
            .add_service(health_service)
            .add_service(reflection().build_v1().map_err(Error::failed)?)
            // Python's client knows only the older version.
            .add_service(reflection().build_v1alpha().map_err(Error::failed)?);
    Ok(routes.into_axum_router())
}

fn configure(http: &mut Builder<TokioExecutor>, streams: usize) {
    http.http1().timer(TokioTimer::new());
    // Past the limit on subscribers a client must get a refusal, not a wait for a free stream.
    let most_streams = u32::try_from(streams + 100).unwrap_or(u32::MAX);
    let mut http2 = http.http2();
    http2.timer(TokioTimer::new()).keep_alive_interval(PING).keep_alive_timeout(PING);
    http2.max_concurrent_streams(most_streams).max_send_buf_size(SEND_BUFFER);
}

impl Server {
    pub async fn start(address: &str, access: Access, hub: Arc<Hub>) -> Result<Self> {
        let wanted = resolve(address, &access)?;
        let tls = match &access.tls {
            Some((chain, key)) => {
                let unusable = |cause| {
                    Error::input(format!(
                        "{} and {} are not a certificate and its key, in PEM: {cause}",
                        chain.display(),
                        key.display()
                    ))
                };
                Some(RustlsConfig::from_pem_file(chain, key).await.map_err(unusable)?)
            }
            None => None,
        };
        let unusable = |cause| {
            Error::input(format!("cannot listen on {address}: {cause}; choose another port, or 0 for any"))
        };
        let listener = bind(wanted).map_err(unusable)?;
        let address = listener.local_addr().map_err(unusable)?;
        // Each subscriber may have a connection of its own, and the usual limit is 1,024 files.
        let _ = rlimit::increase_nofile_limit(hub.limits.subscribers as u64 + 4096);

        let peers = PeerAcceptor::new(access.tokens.is_some())?;
        let routes = viewer::routes(access.tokens.is_some());
        let guard = Arc::new(Guard::new(access.tokens, tls.is_some(), address.port()));
        let routes =
            routes.route("/metrics", get(metrics::page)).with_state(hub.clone()).merge(grpc(&hub).await?);
        let service =
            routes.layer(axum::middleware::from_fn_with_state(guard, guard::check)).into_make_service();
        let handle = Handle::new();
        let mut server = axum_server::from_tcp(listener).map_err(unusable)?.handle(handle.clone());
        configure(server.http_builder(), hub.limits.subscribers);
        let viewer = format!("{}://{address}/", if tls.is_some() { "https" } else { "http" });
        let task = match tls {
            Some(tls) => {
                tokio::spawn(server.acceptor(RustlsAcceptor::new(tls).acceptor(peers)).serve(service))
            }
            None => tokio::spawn(server.acceptor(peers).serve(service)),
        };
        Ok(Self { address, viewer, handle, task })
    }

    pub async fn stop(self) {
        // A client that has stopped reading is not waited for.
        self.handle.graceful_shutdown(Some(GRACE));
        let _ = self.task.await;
    }
}

/// Binds with a long backlog, for many clients that all reconnect at once.
fn bind(address: SocketAddr) -> std::io::Result<TcpListener> {
    let socket =
        if address.is_ipv4() { tokio::net::TcpSocket::new_v4() } else { tokio::net::TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(4096)?.into_std()
}
