//! Every recording under the server's folder, and a reason for each folder that cannot be used.
//!
//! Unlike a batch, it also looks inside recordings and further down, since a person chooses from the list.

use std::path::Path;

use scanpath_io::formats::log::is_log;
use scanpath_io::recording::Recording;
use scanpath_io::recording::folder::{is_a_video, is_hidden};
use serde::Serialize;
use walkdir::WalkDir;

use crate::server::convert::unix_seconds;
use crate::server::library::Library;

const DEEPEST: usize = 10;
const MOST_ENTRIES: usize = 20_000;

#[derive(Serialize)]
pub struct Entry {
    name: String,
    streams: Vec<String>,
    /// When its video, or else the folder, was last written, in seconds since 1970.
    date: Option<f64>,
    /// Why it cannot be run.
    fault: Option<String>,
}

/// A folder's streams, of which it may have none, and the file that dates it.
fn open(library: &Library, name: &str) -> Result<(Vec<String>, std::path::PathBuf), String> {
    let path = library.recording(name).map_err(|status| status.message().to_owned())?;
    if is_log(&path) {
        return Ok((vec!["run log".to_owned()], path));
    }
    let recording = Recording::open(&path).map_err(|error| error.to_string())?;
    let streams = recording.streams();
    let video = recording.find("video").map_err(|error| error.to_string())?;
    match video {
        Some(file) if !file.exists() => {
            Err(format!("its recording.yaml names {}, which is not there", file.display()))
        }
        _ => Ok((streams.into_iter().map(str::to_owned).collect(), video.unwrap_or(path))),
    }
}

fn examine(library: &Library, path: &Path, depth: usize) -> Entry {
    let name = path.strip_prefix(library.folder()).unwrap_or(path);
    let found = match name.to_str() {
        None => Err("its name is not UTF-8; rename it".to_owned()),
        _ if !library.is_inside(path) => Err(
            "it is a link that leads out of the recordings folder, or nowhere; put the recording itself here"
                .to_owned(),
        ),
        _ if path.is_file() && !is_log(path) => {
            Err("it is a video on its own; put it in a folder".to_owned())
        }
        _ if depth > DEEPEST => Err(format!("it is over {DEEPEST} folders down")),
        Some(name) => open(library, name),
    };
    let written = |file: &Path| file.metadata().and_then(|about| about.modified()).ok().map(unix_seconds);
    let (streams, date, fault) = match found {
        Ok((streams, file)) => (streams, written(&file), None),
        Err(fault) => {
            (Vec::new(), None, Some(fault.replace(&format!("{}/", library.folder().display()), "")))
        }
    };
    Entry { name: name.to_string_lossy().into_owned(), streams, date, fault }
}

/// Each folder comes before what is in it.
pub fn list(library: &Library) -> Vec<Entry> {
    let mut walk =
        WalkDir::new(library.folder()).min_depth(1).follow_links(true).sort_by_file_name().into_iter();
    let mut all = Vec::<Entry>::new();
    while let Some(next) = walk.next().filter(|_| all.len() < MOST_ENTRIES) {
        let (path, depth) = match &next {
            Ok(entry) => (entry.path(), entry.depth()),
            Err(error) if error.loop_ancestor().is_none() => {
                (error.path().unwrap_or(library.folder()), error.depth())
            }
            Err(_) => continue,
        };
        let is_seen = !is_hidden(path.file_name().unwrap_or_default());
        if is_seen && (path.is_dir() || is_log(path) || (depth == 1 && (is_a_video(path) || !path.exists())))
        {
            all.push(examine(library, path, depth));
        }
        let is_a_dead_end =
            !is_seen || depth > DEEPEST || path.to_str().is_none() || !library.is_inside(path);
        if is_a_dead_end && next.is_ok_and(|entry| entry.file_type().is_dir()) {
            walk.skip_current_dir();
        }
    }
    without_mere_parents(all)
}

/// Leaves out the folders that only hold others, and a recording's own folders that hold no stream.
fn without_mere_parents(all: Vec<Entry>) -> Vec<Entry> {
    let holds = |outer: &Entry, inner: &Entry| Path::new(&inner.name).starts_with(&outer.name);
    let mut kept = Vec::<Entry>::new();
    let mut all = all.into_iter().peekable();
    while let Some(mut entry) = all.next() {
        let is_a_parent = all.peek().is_some_and(|next| holds(&entry, next));
        if entry.streams.is_empty() && entry.fault.is_none() {
            if is_a_parent || kept.iter().rev().any(|outer| !outer.streams.is_empty() && holds(outer, &entry))
            {
                continue;
            }
            entry.fault = Some("it has no video, gaze, sound or transcript".to_owned());
        }
        kept.push(entry);
    }
    kept
}
