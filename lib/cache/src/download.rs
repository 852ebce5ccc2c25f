//! Fetches one file, and checks it.

use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;
use std::time::Duration;

use reqwest::blocking::{Client, Response};
use scanpath_engine::error::{Error, Result};
use scanpath_engine::network::causes;
use scanpath_engine::{notices, terminal};
use sha2::{Digest, Sha256};

const CONNECTING: Duration = Duration::from_secs(30);
/// The longest wait for any piece of an answer. A mirror may first have to fetch the whole file.
const SILENCE: Duration = Duration::from_secs(300);
/// Progress is reported after this many bytes.
const STEP: u64 = 1 << 18;

/// A status other than success is an error.
pub fn get(url: &str) -> reqwest::Result<Response> {
    let client = Client::builder()
        .user_agent(concat!("scanpath/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECTING)
        .timeout(SILENCE)
        .build()?;
    client.get(url).send()?.error_for_status()
}

pub fn failed(cause: reqwest::Error) -> Error {
    Error::failed(causes(&cause))
}

/// Saves up to `most_bytes` of `response` as `path`. It fails unless they have the checksum `sha256`.
pub fn save(response: Response, path: &Path, most_bytes: u64, sha256: &str) -> Result<()> {
    let name = path.file_name().unwrap_or_default().display().to_string();
    let length = response.content_length().unwrap_or(most_bytes).min(most_bytes);
    let bar = terminal::progress(&name, length);
    let mut body = response.take(most_bytes);
    let mut file = File::create(path).map_err(|cause| Error::writing(path, cause))?;
    let mut hasher = Sha256::new();
    let mut chunk = Vec::new();
    loop {
        chunk.clear();
        let read = body.by_ref().take(STEP).read_to_end(&mut chunk);
        if read.map_err(|cause| Error::failed(format!("{name}: {}", causes(&cause))))? == 0 {
            break;
        }
        hasher.update(&chunk);
        file.write_all(&chunk).map_err(|cause| Error::writing(path, cause))?;
        bar.inc(chunk.len() as u64);
        notices::downloaded(bar.position(), length)?;
    }
    let found = hex::encode(hasher.finalize());
    if found != sha256 {
        return Err(Error::failed(format!("{name} has the wrong checksum: SHA-256 {found}, not {sha256}")));
    }
    file.sync_all().map_err(|cause| Error::writing(path, cause))
}
