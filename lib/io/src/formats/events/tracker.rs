//! The events that a tracker or a recorder keeps among its samples, on the clock of those samples.

use std::path::Path;

use scanpath_engine::error::{Error, Result};

use super::file::{EventFile, EventSettings};
use crate::formats::file_event::{EventClass, FileEvent, MAX_EVENTS};
use crate::formats::gaze::order::read_events;
use crate::formats::gaze::{EYELINK, GazeFile, TimeBase};
use crate::formats::xdf::{self, XdfStream};
use crate::formats::{Tally, neon};

/// Collects the events that `read` reports. The samples that it drops are no loss here, and are not counted.
fn collect(
    class: EventClass,
    tally: &mut Tally,
    read: impl FnOnce(&mut Tally) -> Result<()>,
) -> Result<Vec<FileEvent>> {
    let mut collector = Tally::collecting(class);
    read(&mut collector)?;
    for (reason, count) in collector.dropped {
        if reason.what.starts_with("events") || reason.code == "cut-row" {
            *tally.dropped.entry(reason).or_default() += count;
        }
    }
    Ok(collector.collected)
}

fn only_messages(path: &Path, layout: &EventSettings) -> Result<()> {
    match layout.class() {
        EventClass::Messages => Ok(()),
        class => Err(Error::in_file(
            path,
            format!(
                "only its messages can be read; a tracker's own {}s come from an EyeLink's ASC file or \
                 Pupil's files, and the `fixations` operator finds them in any gaze",
                class.kind()
            ),
        )),
    }
}

pub fn in_gaze_file(
    path: &Path,
    mut file: GazeFile,
    layout: &EventSettings,
    tally: &mut Tally,
) -> Result<EventFile> {
    if file.format != EYELINK {
        only_messages(path, layout)?;
    }
    let events = collect(layout.class(), tally, |collector| read_events(&mut *file.samples, collector))?;
    Ok(EventFile {
        space: file.space,
        screen: file.screen,
        used_keys: if file.used_keys.contains(&"units.time") { &["units"] } else { &[] },
        ..EventFile::new(file.format, file.clock, events)
    })
}

/// `path` is `event.txt` or `event.time`.
pub fn in_neon_files(path: &Path, layout: &EventSettings, tally: &mut Tally) -> Result<EventFile> {
    only_messages(path, layout)?;
    let names = path.with_extension("txt");
    let events = collect(EventClass::Messages, tally, |collector| neon::read_events(&names, collector))?;
    Ok(EventFile::new("Pupil Neon", TimeBase::Tracker, events))
}

/// The stream that `select` names, or else every stream of markers.
pub fn marker_streams(path: &Path, layout: &EventSettings) -> Result<Vec<XdfStream>> {
    let streams = xdf::streams(path)?;
    let is_a_stream = |name: &&str| {
        EventClass::named(name) != Some(EventClass::Messages)
            || streams.iter().any(|stream| stream.name.eq_ignore_ascii_case(name))
    };
    let fault = if let Some(name) = layout.select.as_deref().filter(is_a_stream) {
        let stream = xdf::named(path, &streams, name)?;
        if stream.holds_markers() || stream.is_irregular() {
            return Ok(vec![stream.clone()]);
        }
        format!("the stream `{name}` holds samples, not markers; read it with `signal`")
    } else if streams.iter().any(XdfStream::holds_markers) {
        return Ok(streams.into_iter().filter(XdfStream::holds_markers).collect());
    } else {
        format!("it has no stream of markers; its streams are {}", xdf::listed(&streams))
    };
    Err(Error::in_file(path, fault))
}

pub fn in_xdf(path: &Path, layout: &EventSettings) -> Result<EventFile> {
    let mut events = Vec::new();
    for stream in marker_streams(path, layout)? {
        let mut reader = stream.read(path)?;
        while events.len() <= MAX_EVENTS
            && let Some(time) = reader.next_time()?
        {
            let text = if stream.is_text() {
                String::from_utf8_lossy(&reader.text).into_owned()
            } else {
                reader.values.iter().map(f64::to_string).collect::<Vec<_>>().join(" ")
            };
            events.push(FileEvent::instant(time, &text));
        }
    }
    Ok(EventFile::new("XDF", TimeBase::Tracker, events))
}
