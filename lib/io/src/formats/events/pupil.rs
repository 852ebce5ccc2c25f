//! The events in the native files of a Pupil Neon and of Pupil Core.

use std::path::{Path, PathBuf};
use std::time::Duration;

use scanpath_engine::error::{Error, Result};

use super::file::EventFile;
use crate::formats::Tally;
use crate::formats::file_event::{EventClass, FileEvent, MAX_EVENTS};
use crate::formats::gaze::scene_camera::NEON_OR_INVISIBLE;
use crate::formats::gaze::{Space, TimeBase};
use crate::formats::neon::{self, Sensor};
use crate::formats::pupil_core::{self, Pldata};

/// Pupil Player's file has Pupil Capture's annotations too.
pub const ANNOTATIONS: [&str; 2] = ["annotation_player.pldata", "annotation.pldata"];

/// The sensor of a Neon that has the events of `class`.
pub fn neon_sensor(class: EventClass) -> Option<&'static str> {
    match class {
        EventClass::Messages => None,
        EventClass::Fixations | EventClass::Saccades => Some("fixations"),
        EventClass::Blinks => Some("blinks"),
    }
}

pub fn in_neon_parts(parts: Vec<PathBuf>, class: EventClass, tally: &mut Tally) -> Result<EventFile> {
    let first = parts[0].clone();
    let mut sensor = Sensor::open(parts)?;
    let (event_type, place) = match class {
        EventClass::Fixations => (Some(1.0), "mean"),
        EventClass::Saccades => (Some(0.0), "end"),
        _ => (None, ""),
    };
    let [kind, x, y] =
        ["event_type", &format!("{place}_gaze_x"), &format!("{place}_gaze_y")].map(|name| sensor.find(name));
    let mut events = Vec::new();
    while events.len() <= MAX_EVENTS && sensor.next_time(tally)?.is_some() {
        let span = sensor.time("start_timestamp_ns").zip(sensor.time("end_timestamp_ns"));
        let (start, end) = span.filter(|(start, end)| start <= end).ok_or_else(|| {
            Error::in_file(&first, "an event has no start and end; the file or its .dtype file is damaged")
        })?;
        if event_type.is_none() || kind.map(|kind| sensor.number(kind)) == event_type {
            let position = x.zip(y).map(|(x, y)| [sensor.number(x), sensor.number(y)]);
            events.push(FileEvent { end, position, ..FileEvent::instant(start, class.kind()) });
        }
    }
    let space = Space::FRAME_PIXELS.of(NEON_OR_INVISIBLE);
    Ok(EventFile { space, ..EventFile::new(neon::model_of(&first), TimeBase::Tracker, events) })
}

pub fn in_pldata(path: &Path, class: EventClass, tally: &mut Tally) -> Result<EventFile> {
    let topic = if class == EventClass::Messages { "annotation" } else { class.kind() };
    let mut data = Pldata::open(path)?;
    let mut events = Vec::<FileEvent>::new();
    let mut last_id = None;
    let mut onset = None;
    while events.len() <= MAX_EVENTS
        && let Some((time, datum)) = data.next_datum(topic, tally)?
    {
        let lasting = |kind: &str, unit: f64| {
            let length = Duration::try_from_secs_f64(datum["duration"].as_f64().unwrap_or_default() * unit);
            FileEvent { end: time + length.unwrap_or_default(), ..FileEvent::instant(time, kind) }
        };
        match (class, datum["type"].as_str()) {
            (EventClass::Messages, _) => {
                events.push(lasting(datum["label"].as_str().unwrap_or_default(), 1.0))
            }
            (EventClass::Blinks, Some("onset")) => drop(onset.get_or_insert(time)),
            (EventClass::Blinks, _) => {
                events.extend(onset.take().map(|start| FileEvent {
                    end: time.max(start),
                    ..FileEvent::instant(start, class.kind())
                }))
            }
            _ => {
                // Pupil Capture writes a fixation again and again while it lasts, each time with its last part.
                let id = datum["id"].as_i64();
                let is_the_same = std::mem::replace(&mut last_id, id) == id && id.is_some();
                let start = events.pop_if(|_| is_the_same).map_or(time, |earlier| earlier.start.min(time));
                events.push(FileEvent {
                    start,
                    position: pupil_core::position(&datum),
                    ..lasting(class.kind(), 1e-3)
                });
            }
        }
    }
    Ok(EventFile {
        space: Space::PUPIL_CORE,
        ..EventFile::new(pupil_core::FORMAT, TimeBase::Tracker, events)
    })
}
