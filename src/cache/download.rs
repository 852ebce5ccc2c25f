//! Fetches files from a model hub, and checks them.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::time::Duration;

use sha2::{Digest, Sha256};
use ureq::tls::{RootCerts, TlsConfig};

use crate::error::{Error, Result};
use crate::{notices, report};

/// Progress is told after this many bytes.
const STEP: u64 = 1 << 18;

/// Some files of one commit of a model on Hugging Face.
pub struct Repository {
    pub name: &'static str,
    pub revision: &'static str,
    /// Each file's name, size in bytes and SHA-256.
    pub files: &'static [(&'static str, u64, &'static str)],
}

impl Repository {
    /// Fetches the files into `folder`, from Hugging Face or from the mirror that `HF_ENDPOINT` names.
    pub fn download(&self, folder: &Path) -> Result<()> {
        self.files.iter().try_for_each(|&(name, bytes, sha256)| {
            self.fetch(name, bytes, &folder.join(name))?;
            verify(&folder.join(name), sha256)
        })
    }

    fn fetch(&self, name: &str, bytes: u64, path: &Path) -> Result<()> {
        notices::note(
            "fetching",
            format_args!("fetching {}/{name} ({} MB)", self.name, bytes.div_ceil(1_000_000)),
        );
        let config = ureq::Agent::config_builder()
            .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
            .timeout_connect(Some(Duration::from_secs(30)))
            .timeout_recv_response(Some(Duration::from_secs(300)))
            .timeout_recv_body(Some(Duration::from_secs(600 + bytes / 50_000)));
        let agent = config.build().new_agent();
        let hub = std::env::var("HF_ENDPOINT").unwrap_or_else(|_| "https://huggingface.co".to_owned());
        let get = |revision: &str| {
            let url = format!("{}/{}/resolve/{revision}/{name}", hub.trim_end_matches('/'), self.name);
            (agent.get(&url).call(), url)
        };
        let (response, url) = match get(self.revision) {
            // Some mirrors keep only the newest commit. The checksum shows whether its file is the same.
            (Err(ureq::Error::StatusCode(_)), _) => get("main"),
            pinned => pinned,
        };
        let broken = |cause: &dyn std::fmt::Display| Error::failed(format!("{url}: {cause}"));
        let body = response.map_err(|cause| broken(&cause))?.into_body().into_with_config().limit(bytes + 1);
        let mut saved = File::create(path).map_err(|cause| Error::writing(path, cause))?;
        let (mut body, bar) = (body.reader(), report::progress(name, bytes));
        while let count @ 1.. =
            io::copy(&mut body.by_ref().take(STEP), &mut saved).map_err(|cause| broken(&cause))?
        {
            bar.inc(count);
            notices::downloaded(bar.position(), bytes)?;
        }
        saved.sync_all().map_err(|cause| broken(&cause))
    }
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
