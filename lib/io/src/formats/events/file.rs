//! What a user can say about a file of events, and what every reader of one gives.

use scanpath_engine::config::{Keys, Prose};
use scanpath_engine::data::Size;

use crate::formats::file_event::{EventClass, FileEvent};
use crate::formats::gaze::{Space, TimeBase};
use crate::formats::text::times::TimeUnit;

/// How to read a file that does not say, and which of its events to keep.
#[derive(Debug, Clone, Default)]
pub struct EventSettings {
    pub start_column: Option<String>,
    pub end_column: Option<String>,
    pub kind_column: Option<String>,
    /// The length of the file's time unit, in nanoseconds.
    pub time_unit: Option<i64>,
    /// A class of a tracker's events, a stream of an XDF file, or one recording of an export.
    pub select: Option<String>,
    /// The key `match`.
    pub matching: Option<String>,
    pub until: Option<String>,
}

impl EventSettings {
    pub fn read(keys: &mut Keys) -> Self {
        let columns = keys.section("columns", "{ start: from, end: to, kind: task }", |columns| {
            Some([
                columns
                    .optional("start", "The column of the start, if it is not `start`, `onset` or `time`."),
                columns.optional("end", "The column of the end, if there is no `end` or `duration`."),
                columns.optional("kind", "The column of the kind, if it is not `kind`, `name` or `label`."),
            ])
        });
        let [start_column, end_column, kind_column] = columns.unwrap_or_default();
        let text = |Prose(text)| text;
        Self {
            start_column,
            end_column,
            kind_column,
            time_unit: keys.section("units", "{ time: ms }", |units| {
                let about = "`s`, `ms`, `us` or `ns`. Without it, the column's name says, or else seconds.";
                units.optional("time", about).map(|TimeUnit(nanos)| nanos)
            }),
            select: keys.optional(
                "select",
                "Which of a tracker's own events: `messages` (the default), `fixations`, `saccades` or \
                 `blinks`. Or which stream of an XDF file, which tier of an ELAN or TextGrid file, or which \
                 recording of an export that has several.",
            ),
            matching: keys
                .optional(
                    "match",
                    "Keeps only the events whose kind holds this text, in any letter case. \
                     `TRIAL 1` is not found in `TRIAL 10`.",
                )
                .map(text),
            until: keys
                .optional(
                    "until",
                    "Each kept event lasts until the next event that holds this text, so that two messages \
                     make a trial. One with no such event after it is dropped.",
                )
                .map(text),
        }
    }

    /// This layout, with `fallback` for whatever it leaves open.
    pub fn or(self, fallback: &Self) -> Self {
        let fallback = fallback.clone();
        Self {
            start_column: self.start_column.or(fallback.start_column),
            end_column: self.end_column.or(fallback.end_column),
            kind_column: self.kind_column.or(fallback.kind_column),
            time_unit: self.time_unit.or(fallback.time_unit),
            select: self.select.or(fallback.select),
            matching: self.matching.or(fallback.matching),
            until: self.until.or(fallback.until),
        }
    }

    pub(super) fn names_columns(&self) -> bool {
        self.start_column.is_some() || self.end_column.is_some() || self.kind_column.is_some()
    }

    pub(super) fn class(&self) -> EventClass {
        self.select.as_deref().and_then(EventClass::named).unwrap_or(EventClass::Messages)
    }

    /// What `select` says, unless it names a class.
    pub(super) fn selected_name(&self) -> Option<&str> {
        self.select.as_deref().filter(|name| EventClass::named(name).is_none())
    }
}

pub struct EventFile {
    pub format: &'static str,
    pub clock: TimeBase,
    pub space: Space,
    /// The screen's size, if the file gives it.
    pub screen: Option<Size>,
    /// In order of their starts.
    pub events: Vec<FileEvent>,
    /// How many events `match` removed.
    pub filtered: usize,
    /// Those of the keys that apply only to some formats which apply to this file.
    pub(super) used_keys: &'static [&'static str],
}

impl EventFile {
    pub(super) fn new(format: &'static str, clock: TimeBase, events: Vec<FileEvent>) -> Self {
        Self { format, clock, space: Space::FRAME_PIXELS, screen: None, events, filtered: 0, used_keys: &[] }
    }
}
