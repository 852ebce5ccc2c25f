//! Events that are kept in files beside the gaze.

use std::path::Path;

use scanpath_engine::error::Result;

use crate::formats::events::{self, ANNOTATIONS};
use crate::formats::file_event::EventClass;
use crate::formats::text::lines::Text;
use crate::formats::text::times::time_column;
use crate::formats::{Tally, neon};

/// Searches the events that Pupil's software keeps in files of their own beside `gaze`.
pub fn search_events(gaze: &Path, tally: &mut Tally) -> Result<()> {
    let file = |name: &str| {
        Some(if gaze.is_dir() { gaze.join(name) } else { gaze.with_file_name(name) })
            .filter(|path| path.is_file())
    };
    if let Some(names) = file("event.txt").filter(|_| file("event.time").is_some() && tally.is_seeking()) {
        neon::read_events(&names, tally)?;
    }
    if let Some(path) = ANNOTATIONS.into_iter().find_map(file).filter(|_| tally.is_seeking()) {
        for event in events::in_pldata(&path, EventClass::Messages, &mut Tally::default())?.events {
            tally.search(event.start, event.kind.as_bytes());
        }
    }
    for path in ["events.csv", "annotations.csv"].into_iter().filter_map(file) {
        let text = Text::open(&path)?;
        let found = text.headers().find_map(|header| {
            Some((
                time_column(&header, &["timestamp", "timestamps", "time"])?,
                header.find(&["name", "label"])?,
                header,
            ))
        });
        let Some(((column, unit), name, header)) = found else { continue };
        let mut table = text.into_table(header)?;
        while tally.is_seeking() && table.next_row(tally)? {
            if let Some(time) = table.time(column, unit)? {
                tally.event(time, table.cell(name));
            }
        }
    }
    Ok(())
}
