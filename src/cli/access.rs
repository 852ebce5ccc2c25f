//! The flags that guard a server, for `serve` and for `run --listen`.

use std::path::PathBuf;

use scanpath_engine::error::Result;

use crate::server::{Access, Tokens};

pub const MAX_SUBSCRIBERS: u32 = 4096;

#[derive(clap::Args)]
pub struct AccessArgs {
    /// A file with the token that clients must send, instead of SCANPATH_TOKEN; any address but loopback
    /// needs one
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// A file with a second token, which can watch and subscribe but change nothing
    #[arg(long, value_name = "FILE")]
    read_token_file: Option<PathBuf>,
    /// The server's certificate chain, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The certificate's key, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Serve an address other than loopback without TLS
    #[arg(long, conflicts_with = "tls_cert")]
    no_tls: bool,
}

impl AccessArgs {
    pub fn read(&self) -> Result<Access> {
        let tls = self.tls_cert.clone().zip(self.tls_key.clone());
        let tokens = Tokens::open(self.token_file.as_deref(), self.read_token_file.as_deref())?;
        Ok(Access { tokens, tls, allows_no_tls: self.no_tls })
    }
}
