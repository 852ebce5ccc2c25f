//! Every recording under the server's folder, and a reason for each folder that cannot be used.
//!
//! Unlike a batch, it also looks inside recordings and further down, since a person chooses from the list.

use std::path::{Path, PathBuf};

use scanpath_engine::notices::quietly;
use scanpath_io::formats::log::is_log;
use scanpath_io::media::containers::truncation::ends_early;
use scanpath_io::media::{Input, VideoReader};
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
    /// What is wrong with it, if it can still be run.
    warning: Option<String>,
}

#[derive(Default)]
struct Contents {
    /// A folder may have none.
    streams: Vec<String>,
    /// The file that dates it.
    dated_by: PathBuf,
    warning: Option<String>,
    /// The files of a study that has one for each participant.
    participants: Vec<PathBuf>,
}

/// Refuses a video that cannot be read, and gives a warning for one that can only in part.
fn check_video(file: &Path) -> Result<Option<String>, String> {
    let length = file
        .metadata()
        .map_err(|_| format!("its recording.yaml names {}, which is not there", file.display()))?;
    if length.len() == 0 {
        return Err(format!("{} is empty", file.display()));
    } else if !ends_early(file).unwrap_or(false) {
        return Ok(None);
    }
    match quietly(|| VideoReader::open(&Input::File(file.to_owned()), false)) {
        Ok(_) => Ok(Some(format!("{} is cut short", file.display()))),
        Err(_) => Err(format!("{} is cut short, and cannot be read", file.display())),
    }
}

fn dead_link_in(folder: &Path) -> Option<String> {
    let mut paths = folder.read_dir().ok()?.flatten().map(|entry| entry.path());
    paths.find(|path| !path.exists()).map(|link| format!("{} is a link that leads nowhere", link.display()))
}

fn open(library: &Library, name: &str) -> Result<Contents, String> {
    let path = library.recording(name).map_err(|status| status.message().to_owned())?;
    if is_log(&path) {
        return Ok(Contents { streams: vec!["run log".to_owned()], dated_by: path, ..Contents::default() });
    }
    let recording = Recording::open(&path).map_err(|error| error.to_string())?;
    let participants = Vec::from_iter(recording.participants().into_iter().cloned());
    if path.is_dir() && participants.len() > 1 {
        return Ok(Contents { participants, ..Contents::default() });
    }
    let [video, gaze] = ["video", "gaze"].map(|stream| recording.find(stream).map_err(|it| it.to_string()));
    let (video, dead_link) = (gaze.and(video)?, dead_link_in(&path));
    let warning = match (&video, dead_link) {
        (Some(file), dead_link) if file.exists() => check_video(file)?.or(dead_link),
        (_, Some(dead_link)) => return Err(dead_link),
        (Some(file), None) => check_video(file)?,
        (None, None) => None,
    };
    let streams = recording.streams().into_iter().map(str::to_owned).collect();
    Ok(Contents { streams, dated_by: video.unwrap_or(path), warning, participants: Vec::new() })
}

/// Adds the entry of `path` to `all`, and then those of any participants in it.
fn examine(library: &Library, path: &Path, depth: usize, all: &mut Vec<Entry>) {
    let name = path.strip_prefix(library.folder()).unwrap_or(path);
    let found = match name.to_str() {
        None => Err("its name is not UTF-8; rename it".to_owned()),
        _ if !library.is_inside(path) => Err(
            "it is a link that leads out of the recordings folder, or nowhere; put the recording itself here"
                .to_owned(),
        ),
        _ if path.is_file() && is_a_video(path) => {
            Err("it is a video on its own; put it in a folder".to_owned())
        }
        _ if depth > DEEPEST => Err(format!("it is over {DEEPEST} folders down")),
        Some(name) => open(library, name),
    };
    let written = |file: &Path| file.metadata().and_then(|about| about.modified()).ok().map(unix_seconds);
    let shortened = |text: String| text.replace(&format!("{}/", library.folder().display()), "");
    let fault = found.as_ref().err().cloned().map(shortened);
    let Contents { streams, dated_by, warning, participants } = found.unwrap_or_default();
    let name = name.to_string_lossy().into_owned();
    all.push(Entry { name, streams, date: written(&dated_by), fault, warning: warning.map(shortened) });
    participants.iter().for_each(|file| examine(library, file, depth, all));
}

/// Each folder comes before what is in it.
pub fn list(library: &Library) -> Vec<Entry> {
    let mut walk =
        WalkDir::new(library.folder()).min_depth(1).follow_links(true).sort_by_file_name().into_iter();
    let mut all = Vec::<Entry>::new();
    let own = quietly(|| Recording::open(library.folder())).unwrap_or_default();
    own.participants().into_iter().for_each(|file| examine(library, file, 1, &mut all));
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
            examine(library, path, depth, &mut all);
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
