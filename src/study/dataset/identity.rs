//! What tells one recording from another, whatever it is called: where it is, and what it holds.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use scanpath_io::recording::Recording;
use scanpath_io::recording::folder::video_parts;
use sha2::{Digest, Sha256};

/// How much is read at the start, the middle and the end of a file, since reading a whole study takes hours.
const SAMPLE_BYTES: u64 = 64 << 10;

pub struct Identity {
    /// The recording's canonical path.
    pub path: String,
    /// The video's digest, a dash, and the other streams' digest. It is empty if the video cannot be read.
    pub digest: String,
}

impl Identity {
    pub fn of(recording: &Path) -> Self {
        let path = recording.canonicalize().unwrap_or_else(|_| recording.to_owned());
        Self { path: path.to_string_lossy().into_owned(), digest: digest_of(recording).unwrap_or_default() }
    }
}

/// The part of a `digest` that stays when a transcript is corrected or gaze is exported again.
pub fn video_in(digest: &str) -> &str {
    digest.split_once('-').map_or(digest, |(video, _)| video)
}

fn digest_of(recording: &Path) -> Option<String> {
    if recording.is_file() {
        return digest_of_files(&[recording.to_owned()]).ok();
    }
    let opened = Recording::open(recording).ok()?;
    let video = opened.find("video").ok()??;
    let first_part = video_parts(&video, None, true).ok()?.into_iter().next()?;
    let others = ["gaze", "audio", "transcript"].map(|stream| opened.find(stream).ok().flatten());
    let others = Vec::from_iter(others.into_iter().flatten().filter(|path| path.is_file()));
    let of_video = digest_of_files(&[first_part.path]).ok()?;
    let of_others = digest_of_files(&others).ok()?;
    Some(format!("{of_video}-{of_others}"))
}

fn digest_of_files(paths: &[PathBuf]) -> io::Result<String> {
    let mut digest = Sha256::new();
    for path in paths {
        // Opening a pipe might never end.
        if !path.is_file() {
            return Err(io::ErrorKind::InvalidInput.into());
        }
        let mut file = File::open(path)?;
        let length = file.metadata()?.len();
        digest.update(length.to_le_bytes());
        for start in [0, length / 2, length.saturating_sub(SAMPLE_BYTES)] {
            let mut sample = Vec::new();
            file.seek(SeekFrom::Start(start))?;
            file.by_ref().take(SAMPLE_BYTES).read_to_end(&mut sample)?;
            digest.update(sample);
        }
    }
    // The letter keeps a spreadsheet from taking it for a number.
    Ok(format!("x{}", hex::encode(&digest.finalize()[..8])))
}
