//! Fetches files from a model hub, and checks them.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;
use std::time::Duration;

use sha2::{Digest, Sha256};
use ureq::tls::{RootCerts, TlsConfig};

use crate::error::{Error, Result};
use crate::report;

pub struct HubFile {
    pub repository: &'static str,
    pub name: &'static str,
    pub bytes: u64,
    pub sha256: &'static str,
}

/// Fetches `file` into `folder` from Hugging Face, or from the mirror that `HF_ENDPOINT` names.
pub fn download(file: &HubFile, folder: &Path) -> Result<()> {
    let hub = std::env::var("HF_ENDPOINT").unwrap_or_else(|_| "https://huggingface.co".to_owned());
    let url = format!("{}/{}/resolve/main/{}", hub.trim_end_matches('/'), file.repository, file.name);
    report::note(format_args!(
        "fetching {}/{} ({} MB)",
        file.repository,
        file.name,
        file.bytes.div_ceil(1_000_000)
    ));

    let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier);
    let config = ureq::Agent::config_builder()
        .tls_config(tls.build())
        .timeout_connect(Some(Duration::from_secs(30)))
        .timeout_recv_body(Some(Duration::from_secs(600 + file.bytes / 50_000)));
    let broken = |cause: &dyn std::fmt::Display| Error::failed(format!("{url}: {cause}"));
    let response = config.build().new_agent().get(&url).call().map_err(|cause| broken(&cause))?;
    let body = response.into_body().into_with_config().limit(file.bytes + 1).reader();

    let path = folder.join(Path::new(file.name).file_name().expect("it names a file"));
    let mut saved = File::create(&path).map_err(|cause| Error::writing(&path, cause))?;
    let mut body = BufReader::with_capacity(1 << 20, report::progress(file.name, file.bytes).wrap_read(body));
    io::copy(&mut body, &mut saved).and_then(|_| saved.sync_all()).map_err(|cause| broken(&cause))?;
    verify(&path, file.sha256)
}

pub(super) fn verify(path: &Path, sha256: &str) -> Result<()> {
    let digest = || -> io::Result<String> {
        let (mut file, mut hasher) = (BufReader::with_capacity(1 << 20, File::open(path)?), Sha256::new());
        while let chunk @ [_, ..] = file.fill_buf()? {
            hasher.update(chunk);
            let length = chunk.len();
            file.consume(length);
        }
        Ok(hex::encode(hasher.finalize()))
    };
    let name = path.file_name().unwrap_or_default().display();
    match digest() {
        Ok(found) if found == sha256 => Ok(()),
        Ok(found) => {
            Err(Error::failed(format!("{name} has the wrong checksum: SHA-256 {found}, not {sha256}")))
        }
        Err(cause) => Err(Error::failed(format!("{name}: {cause}"))),
    }
}
