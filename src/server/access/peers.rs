//! Tells which user of this machine is behind a connection, so that a server with no token lets in only its
//! own.

use std::collections::HashSet;
use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use axum::Extension;
use axum::middleware::AddExtension;
use axum_server::accept::Accept;
use futures_util::future::BoxFuture;
use scanpath_engine::error::{Error, Result};
use tokio::net::TcpStream;
use tower_layer::Layer;

use crate::server::lock;

/// Linux's lists of TCP sockets. A machine without IPv6 lacks the second.
const TABLES: [&str; 2] = ["/proc/net/tcp", "/proc/net/tcp6"];

/// What every request of a connection carries.
#[derive(Clone, Copy)]
pub struct Peer {
    /// Whether it is known to be the user who started the server.
    pub is_owner: bool,
}

/// An address as the tables write it: each four bytes as a number in the machine's order, and then the port.
fn address(text: &str) -> Option<SocketAddr> {
    let (host, port) = text.split_once(':')?;
    let words = hex::decode(host).ok()?;
    let bytes =
        Vec::from_iter(words.as_chunks().0.iter().flat_map(|&word| u32::from_be_bytes(word).to_ne_bytes()));
    let host = <[u8; 4]>::try_from(&*bytes)
        .map(IpAddr::from)
        .or_else(|_| <[u8; 16]>::try_from(&*bytes).map(IpAddr::from));
    Some(SocketAddr::new(host.ok()?.to_canonical(), u16::from_str_radix(port, 16).ok()?))
}

/// The two ends of the socket in a table's `line`, its own first, if `user` has it open.
fn socket_of(line: &str, user: u32) -> Option<[SocketAddr; 2]> {
    let [_, own, other, _, _, _, _, owner, _, inode, ..] = Vec::from_iter(line.split_whitespace())[..] else {
        return None;
    };
    // A socket that has been closed has no inode, and is listed as root's.
    if owner.parse() != Ok(user) || inode == "0" {
        return None;
    }
    Some([address(own)?, address(other)?])
}

/// This user's sockets, and when the reading of them began.
struct Listing {
    sockets: HashSet<[SocketAddr; 2]>,
    read_at: Instant,
}

impl Listing {
    fn read() -> Self {
        let read_at = Instant::now();
        let user = rustix::process::geteuid().as_raw();
        let tables = TABLES.map(|table| std::fs::read_to_string(table).unwrap_or_default());
        let sockets = tables.iter().flat_map(|table| table.lines()).filter_map(|line| socket_of(line, user));
        Self { sockets: sockets.collect(), read_at }
    }
}

/// Takes connections, and marks each with its [`Peer`].
#[derive(Clone)]
pub struct PeerAcceptor(Option<Arc<Mutex<Listing>>>);

impl PeerAcceptor {
    /// If the server `has_token`, that decides who is let in, and peers are not looked up.
    pub fn new(has_token: bool) -> Result<Self> {
        if has_token {
            return Ok(Self(None));
        }
        std::fs::File::open(TABLES[0]).map_err(|_| {
            Error::input("this system does not say which user a connection is from; give a token in --token-file or SCANPATH_TOKEN")
        })?;
        Ok(Self(Some(Mutex::new(Listing::read()).into())))
    }
}

/// Whether the server's own user has the socket with these `ends`. Clients that connect together share one
/// reading of the tables. An older reading will not do, since a port passes from user to user.
fn is_owners(listing: &Mutex<Listing>, ends: [SocketAddr; 2], connected_at: Instant) -> bool {
    let mut listing = lock(listing);
    if listing.read_at < connected_at {
        *listing = Listing::read();
    }
    // The kernel gives a table in pieces, and can skip a line if sockets come or go between two.
    for _ in 0..2 {
        if listing.sockets.contains(&ends) {
            return true;
        }
        *listing = Listing::read();
    }
    listing.sockets.contains(&ends)
}

impl<S: Send + 'static> Accept<TcpStream, S> for PeerAcceptor {
    type Stream = TcpStream;
    type Service = AddExtension<S, Peer>;
    type Future = BoxFuture<'static, std::io::Result<(TcpStream, Self::Service)>>;

    fn accept(&self, stream: TcpStream, service: S) -> Self::Future {
        let listing = self.0.clone();
        let connected_at = Instant::now();
        Box::pin(async move {
            stream.set_nodelay(true)?;
            let plain = |end: SocketAddr| SocketAddr::new(end.ip().to_canonical(), end.port());
            let ends = [stream.peer_addr()?, stream.local_addr()?].map(plain);
            let is_owner = match listing {
                Some(listing) => {
                    tokio::task::spawn_blocking(move || is_owners(&listing, ends, connected_at)).await?
                }
                None => false,
            };
            Ok((stream, Extension(Peer { is_owner }).layer(service)))
        })
    }
}

#[cfg(target_endian = "little")]
#[test]
fn a_socket_counts_only_while_its_user_has_it_open() {
    let line = |own: &str, user: u32, inode: u32| {
        format!(
            "   1: {own}:C350 0100007F:C383 01 00000000:00000000 00:00000000 00000000  {user}  0 {inode} 1"
        )
    };
    let ends = ["127.0.0.1:50000", "127.0.0.1:50051"].map(|end| end.parse().unwrap());
    assert_eq!(socket_of(&line("0100007F", 1000, 77), 1000), Some(ends));
    assert_eq!(socket_of(&line("0000000000000000FFFF00000100007F", 1000, 77), 1000), Some(ends));
    assert_eq!(socket_of(&line("0100007F", 1001, 77), 1000), None);
    assert_eq!(socket_of(&line("0100007F", 0, 0), 0), None);
}
