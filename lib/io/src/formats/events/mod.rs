//! Reads trials, markers and a tracker's own events, in their own clocks and units.

mod file;
mod pupil;
mod table;
#[cfg(test)]
mod tests;
mod tracker;

use std::path::{Path, PathBuf};

pub use file::{EventFile, EventSettings};
pub use pupil::{ANNOTATIONS, in_pldata};

pub use super::file_event::FileEvent;
use super::file_event::{EventClass, MAX_EVENTS, holds};
use super::files::{files_in, first_named, folder_of, lower_name, signature};
use super::tally::shown;
use super::text::lines::Text;
use super::transcript::tiers;
use super::{Tally, gaze, neon, unused_keys};
use scanpath_engine::error::{Error, Result};
use scanpath_engine::notices;

/// Opens a file of events, a tracker's gaze file or a vendor's folder.
pub fn open(path: &Path, layout: &EventSettings, tally: &mut Tally) -> Result<EventFile> {
    let mut file = read(path, layout, tally)?;
    let given = [("columns", layout.names_columns()), ("units", layout.time_unit.is_some())];
    unused_keys::refuse(path.display(), file.format, &given, file.used_keys)?;
    if file.events.len() > MAX_EVENTS {
        return Err(Error::in_file(path, format!("it is over the limit of {MAX_EVENTS} events; split it")));
    } else if file.events.is_empty() {
        notices::warn("empty-stream", format!("{}: it holds no events", path.display()));
        return Ok(file);
    }
    file.events.sort_by_key(|event| event.start);
    let all = std::mem::take(&mut file.events);
    let mut next_end = None;
    let [matching, until] =
        [&layout.matching, &layout.until].map(|text| text.as_deref().map(str::to_lowercase));
    let unmatched = |text: &&str| !all.iter().any(|event| is_kind(&event.kind, text));
    if let Some(text) = until.as_deref().filter(unmatched) {
        return Err(Error::in_file(path, no_such_kind("until", text, &all)));
    } else if let Some(text) = matching.as_deref().filter(unmatched) {
        notices::doubt("empty-stream", format!("{}: {}", path.display(), no_such_kind("match", text, &all)))?;
    }
    for event in all.into_iter().rev() {
        let end = if until.is_some() { next_end } else { Some(event.end) };
        if until.as_deref().is_some_and(|text| is_kind(&event.kind, text)) {
            next_end = Some(event.start);
        }
        match end {
            _ if matching.as_deref().is_some_and(|text| !is_kind(&event.kind, text)) => file.filtered += 1,
            Some(end) => file.events.push(FileEvent { end, ..event }),
            None => tally.add("unfinished-event", "events that no `until` event follows"),
        }
    }
    file.events.reverse();
    Ok(file)
}

/// Whether an event's `kind` holds `text`, which is in lower case. `trial` is in `trial10`; `trial1` is not.
pub fn is_kind(kind: &str, text: &str) -> bool {
    let kind = kind.to_lowercase();
    if text.ends_with(|last: char| last.is_ascii_digit()) { holds(&kind, text) } else { kind.contains(text) }
}

fn no_such_kind(key: &str, text: &str, events: &[FileEvent]) -> String {
    let mut kinds = Vec::new();
    for kind in events.iter().rev().map(|event| shown(event.kind.as_bytes())) {
        if kinds.len() < 12 && !kinds.contains(&kind) {
            kinds.insert(0, kind);
        }
    }
    format!("no event holds `{text}`, which `{key}` asks for; some that it has: `{}`", kinds.join("`, `"))
}

/// All events at `path`, in the order of the file.
fn read(path: &Path, layout: &EventSettings, tally: &mut Tally) -> Result<EventFile> {
    let missing = |place: &str| {
        let class = layout.class().kind();
        let fault = format!("there is no one file of {class}s {place}; export them, or name their file");
        Error::in_file(path, fault)
    };
    let sensor = pupil::neon_sensor(layout.class());
    if let Some(parts) = sensor.filter(|_| path.is_dir()).and_then(|sensor| neon::parts(path, sensor).ok()) {
        return pupil::in_neon_parts(parts, layout.class(), tally);
    } else if let Some(class) = native_class(path, layout)? {
        return match neon::stream_of(path) {
            Some(_) => pupil::in_neon_parts(vec![path.to_owned()], class, tally),
            None => in_pldata(path, class, tally),
        };
    } else if path.is_dir() {
        let file = vendors_file(&files_in(path)?, layout).ok_or_else(|| missing("in this folder"))?;
        return read(&file, layout, tally);
    } else if signature(path)?.starts_with(b"XDF:") {
        return tracker::in_xdf(path, layout);
    } else if lower_name(path).starts_with("event.") && is_neon_pair(path) {
        return tracker::in_neon_files(path, layout, tally);
    }
    match trackers_gaze(path, layout) {
        Some(file) if keeps_events_beside(path, &file) => {
            let beside = events_file(&files_in(folder_of(path))?, layout.class());
            let beside = beside.filter(|file| lower_name(file) != lower_name(path));
            read(&beside.ok_or_else(|| missing("beside it"))?, layout, tally)
        }
        Some(file) => tracker::in_gaze_file(path, file, layout, tally),
        None => match tiers::read(Text::open(path)?)? {
            Ok((format, all)) => {
                let events = tiers::events(path, all, layout.select.as_deref())?;
                Ok(EventFile::new(format, gaze::TimeBase::Recording, events))
            }
            Err(text) => table::open(text, layout, tally),
        },
    }
}

/// The class of events to read, if `path` is one of the binary files that Pupil's software has for events.
fn native_class(path: &Path, layout: &EventSettings) -> Result<Option<EventClass>> {
    let name = lower_name(path);
    let held = match neon::stream_of(path).or(name.strip_suffix(".pldata")) {
        Some("fixations") if layout.class() == EventClass::Saccades && name.ends_with(".raw") => {
            EventClass::Saccades
        }
        Some("fixations") => EventClass::Fixations,
        Some("blinks") => EventClass::Blinks,
        _ if ANNOTATIONS.contains(&name.as_str()) => EventClass::Messages,
        _ => return Ok(None),
    };
    match layout.select.as_deref().filter(|name| EventClass::named(name) != Some(held)) {
        Some(name) => {
            Err(Error::in_file(path, format!("it holds {}s, and no `{name}` to `select`", held.kind())))
        }
        None => Ok(Some(held)),
    }
}

fn is_neon_pair(path: &Path) -> bool {
    let pair = ["txt", "time"].map(|extension| path.with_extension(extension));
    pair.iter().any(|file| file == path) && pair.iter().all(|file| file.is_file())
}

/// The file at `path` as gaze, if a tracker's software wrote it and the user has named no columns.
fn trackers_gaze(path: &Path, layout: &EventSettings) -> Option<gaze::GazeFile> {
    // An annotation may have fields that are named as Pupil's gaze is.
    let is_a_table = ["events.csv", "annotations.csv"].contains(&lower_name(path).as_str())
        || Text::open(path).is_ok_and(|text| table::starts_with_header(&text));
    if is_a_table || layout.names_columns() {
        return None;
    }
    let select = layout.selected_name().map(str::to_owned);
    let layout = gaze::GazeSettings { time_unit: layout.time_unit, select, ..Default::default() };
    gaze::open(path, &layout).ok().filter(|file| !gaze::is_generic(file.format))
}

fn keeps_events_beside(path: &Path, file: &gaze::GazeFile) -> bool {
    file.format.starts_with("Pupil") || lower_name(path) == "gazedata.gz"
}

/// The one of `files` that a vendor writes for events of `class` alone.
fn events_file(files: &[PathBuf], class: EventClass) -> Option<PathBuf> {
    if class != EventClass::Messages {
        let is_a_part = |file: &&PathBuf| neon::stream_of(file) == pupil::neon_sensor(class);
        let in_parts = files.iter().find(is_a_part).map(|part| folder_of(part).to_owned());
        let [table, native] = ["csv", "pldata"].map(|extension| format!("{}s.{extension}", class.kind()));
        // Pupil Player finds fixations again, in the gaze that is used in the end.
        let from_player = files.first().map(|file| file.with_file_name("offline_data").join(&native));
        let table = first_named(files, &[&table]);
        return table
            .or(in_parts)
            .or(from_player.filter(|file| file.is_file()))
            .or(first_named(files, &[&native]));
    }
    first_named(files, &["events.csv", "annotations.csv", "eventdata.gz", ANNOTATIONS[0], ANNOTATIONS[1]])
        .or_else(|| first_named(files, &["event.txt"]).filter(|names| is_neon_pair(names)))
}

/// The path to give [`open`] among a folder's `files`: the vendor's file of the events that `layout`
/// selects, or else the only recorder's or tracker's file that can hold them.
pub fn vendors_file(files: &[PathBuf], layout: &EventSettings) -> Option<PathBuf> {
    let can_hold_them = |path: &&PathBuf| match lower_name(path).rsplit('.').next() {
        Some("xdf") => tracker::marker_streams(path, layout).is_ok(),
        Some("asc" | "csv" | "tsv" | "txt" | "gz") => trackers_gaze(path, layout).is_some_and(|file| {
            file.format == gaze::EYELINK
                || (layout.class() == EventClass::Messages && gaze::can_hold_messages(file.format))
        }),
        _ => false,
    };
    let own = events_file(files, layout.class()).filter(|_| layout.selected_name().is_none());
    own.or_else(|| match files.iter().filter(can_hold_them).collect::<Vec<_>>()[..] {
        [only] => Some(only.clone()),
        _ => None,
    })
}
