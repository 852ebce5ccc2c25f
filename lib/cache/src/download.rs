//! Fetches one file, and checks it.

use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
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

/// How often a download that waits looks whether it has been cancelled.
const GLANCE: Duration = Duration::from_millis(100);

/// Does `work` on a thread, which is left behind if the run is cancelled first.
fn unless_cancelled<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    let (sender, result) = mpsc::channel();
    std::thread::spawn(move || sender.send(work()));
    loop {
        match result.recv_timeout(GLANCE) {
            Err(RecvTimeoutError::Timeout) => notices::check_cancelled()?,
            other => return other.map_err(Error::failed),
        }
    }
}

fn request(url: &str) -> reqwest::Result<Response> {
    let client = Client::builder()
        .user_agent(concat!("scanpath/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECTING)
        .timeout(SILENCE)
        .build()?;
    client.get(url).send()?.error_for_status()
}

/// Asks for `url`, and if that is refused for any `fallback`. A status other than success is an error.
pub fn get(url: String, fallback: Option<String>) -> Result<Response> {
    let ask = move || match (request(&url), fallback) {
        (Err(refusal), Some(fallback)) if refusal.is_status() => request(&fallback),
        (answer, _) => answer,
    };
    unless_cancelled(ask)?.map_err(failed)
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
    loop {
        let (rest, read) = unless_cancelled(move || {
            let mut chunk = Vec::new();
            let read = body.by_ref().take(STEP).read_to_end(&mut chunk).map(|_| chunk);
            (body, read)
        })?;
        body = rest;
        let chunk = read.map_err(|cause| Error::failed(format!("{name}: {}", causes(&cause))))?;
        if chunk.is_empty() {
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
