//! Events in a table: a user's own, BIDS, Pupil's exports, or one that `write` wrote.

use scanpath_engine::data::Time;
use scanpath_engine::error::{Error, Result};

use super::file::{EventFile, EventSettings};
use crate::formats::Tally;
use crate::formats::file_event::{EventClass, FileEvent, MAX_EVENTS};
use crate::formats::files::lower_name;
use crate::formats::gaze::{Space, TimeBase};
use crate::formats::study::looks::LabelColumns;
use crate::formats::text::lines::Text;
use crate::formats::text::sums::Sums;
use crate::formats::text::table::{Header, OneRecording, Table};
use crate::formats::text::times::{
    END_NAMES, INSTANT_NAMES, MILLISECOND, SECOND, START_NAMES, TimeColumn, is_a_date, time_in,
};
use crate::formats::write::without_formula_guard;

const KIND_NAMES: &[&str] = &[
    "kind",
    "trialtype",
    "name",
    "label",
    "event",
    "eventname",
    "marker",
    "message",
    "condition",
    "eventtype",
    "type",
    "text",
    "value",
    "trial",
];
const DURATION_NAMES: &[&str] = &["duration", "dur"];

struct Format {
    name: &'static str,
    /// It is recognised by having all of these columns. Names here are simplified.
    columns: &'static [&'static str],
    /// `None` if the name of its column of times must tell.
    clock: Option<TimeBase>,
    /// What every row is, if it has no column for that.
    class: Option<EventClass>,
    position: [&'static str; 2],
    space: Space,
    /// The unit of `duration`, if it is not that of the start.
    duration_unit: Option<i64>,
}

const PLAIN: Format = Format {
    name: "event table",
    columns: &[],
    clock: None,
    class: None,
    position: ["x", "y"],
    space: Space::FRAME_PIXELS,
    duration_unit: None,
};
const OWN: Format = Format {
    name: "scanpath events",
    columns: &["stream", "seq", "start", "end", "kind"],
    clock: Some(TimeBase::Recording),
    space: Space::FRAME_FRACTIONS,
    ..PLAIN
};
const CLOUD: Format = Format { name: "Pupil Cloud", clock: Some(TimeBase::Tracker), ..PLAIN };
const CORE: Format = Format { name: "Pupil Core export", space: Space::PUPIL_CORE, ..CLOUD };

const FORMATS: &[Format] = &[
    OWN,
    Format {
        columns: &["fixationid", "starttimestampns"],
        class: Some(EventClass::Fixations),
        position: ["fixationxpx", "fixationypx"],
        ..CLOUD
    },
    Format { columns: &["saccadeid", "starttimestampns"], class: Some(EventClass::Saccades), ..CLOUD },
    Format { columns: &["blinkid", "starttimestampns"], class: Some(EventClass::Blinks), ..CLOUD },
    Format { columns: &["timestampns", "name", "type"], ..CLOUD },
    Format {
        columns: &["starttimestamp", "duration", "dispersion"],
        class: Some(EventClass::Fixations),
        position: ["normposx", "normposy"],
        duration_unit: Some(MILLISECOND),
        ..CORE
    },
    Format { columns: &["starttimestamp", "filterresponse"], class: Some(EventClass::Blinks), ..CORE },
    Format { columns: &["index", "timestamp", "label", "duration"], ..CORE },
];

/// Where a table has each part of an event. Times come with their units.
struct EventColumns {
    format: &'static Format,
    start: (usize, i64),
    end: Option<(usize, i64)>,
    duration: Option<(usize, i64)>,
    kind: Option<usize>,
    /// Only where the column `label` is not that of the kind.
    label: Option<LabelColumns>,
    position: Option<[usize; 2]>,
}

impl EventColumns {
    fn find(header: &Header, layout: &EventSettings) -> Option<Self> {
        let has = |key: &&str| header.find(&[key]).is_some();
        let format = FORMATS.iter().find(|format| format.columns.iter().all(has)).unwrap_or(&PLAIN);
        // Pupil's annotations have whatever further columns the experimenter gave them.
        let start_names = match format.clock {
            Some(TimeBase::Tracker) => vec!["starttimestamp", "timestamp"],
            _ => [START_NAMES, INSTANT_NAMES].concat(),
        };
        let start = TimeColumn::chosen(header, layout.start_column.as_deref(), &start_names)?;
        let end = TimeColumn::chosen(header, layout.end_column.as_deref(), END_NAMES);
        let kind = match &layout.kind_column {
            Some(name) => Some(header.named(name)?),
            None => header.find(KIND_NAMES).filter(|_| format.class.is_none()),
        };
        if !header.is_fully_split() || (layout.end_column.is_some() && end.is_none()) {
            return None;
        }
        let unit = layout.time_unit.or(start.unit).or(end.and_then(|end| end.unit)).unwrap_or(SECOND);
        let duration = TimeColumn::usual(header, DURATION_NAMES);
        Some(Self {
            format,
            start: (start.index, unit),
            end: end.map(|end| (end.index, layout.time_unit.or(end.unit).unwrap_or(unit))),
            duration: duration
                .map(|column| (column.index, column.unit.or(format.duration_unit).unwrap_or(unit))),
            kind,
            label: LabelColumns::find(header).filter(|label| Some(label.text) != kind),
            position: header
                .find(&format.position[..1])
                .zip(header.find(&format.position[1..]))
                .map(Into::into),
        })
    }

    /// The event in the current row, unless it has no start.
    fn event(&self, table: &mut Table) -> Result<Option<FileEvent>> {
        let Some(start) = time_in(table, self.start)? else { return Ok(None) };
        let mut time = |column: Option<_>| column.map_or(Ok(None), |column| time_in(table, column));
        let end = match time(self.end)? {
            Some(end) => end,
            None => time(self.duration)?.unwrap_or(Time::ZERO).after(start),
        };
        if end < start {
            return Err(table.fault("the event ends before it starts; check its columns and their units"));
        }
        let position = match self.position {
            Some([x, y]) => table.float(x)?.zip(table.float(y)?).map(Into::into),
            None => None,
        };
        let label = self.label.as_ref().map(|columns| columns.label(table)).transpose()?;
        let usual = self.format.class.map_or("", EventClass::kind);
        let kind = self.kind.map_or(Ok(usual), |column| table.text(column))?;
        let kind = if self.format.name == OWN.name { without_formula_guard(kind) } else { kind };
        Ok(Some(FileEvent { end, position, label, ..FileEvent::instant(start, kind) }))
    }
}

/// Whether the first line names a start, and an end, a duration or a kind, as no gaze file's does.
pub fn starts_with_header(text: &Text) -> bool {
    text.headers().take_while(Header::is_first_line).any(|header| {
        TimeColumn::usual(&header, START_NAMES).is_some()
            && EventColumns::find(&header, &EventSettings::default())
                .is_some_and(|columns| columns.end.or(columns.duration).is_some() || columns.kind.is_some())
    })
}

/// A title may have a word such as `start` too, so a header that has a time under it is preferred.
fn find_header(text: &Text, layout: &EventSettings) -> Result<(EventColumns, Header)> {
    let candidates =
        || text.headers().filter_map(|header| Some((EventColumns::find(&header, layout)?, header)));
    let has_a_time_under_it = |(columns, header): &(EventColumns, Header)| {
        let table = Text::open(&text.path).and_then(|text| text.into_table(header.clone()));
        table.is_ok_and(|mut table| {
            table.next_row(&mut Tally::default()).is_ok() && time_in(&mut table, (columns.start.0, 1)).is_ok()
        })
    };
    candidates().find(has_a_time_under_it).or_else(|| candidates().next()).ok_or_else(|| {
        let seen = text.describe_columns();
        let fault = if layout.names_columns() {
            format!("it lacks a column of the start, or one that `columns` names; {seen}")
        } else {
            format!(
                "it is no tracker's file, and has no column `start`, `onset` or `time`; {seen}\n\
                 help: name them:\n  columns: {{ start: NAME, end: NAME, kind: NAME }}\n  \
                 units: {{ time: ms }}"
            )
        };
        Error::in_file(&text.path, fault)
    })
}

pub fn open(text: Text, layout: &EventSettings, tally: &mut Tally) -> Result<EventFile> {
    let (columns, header) = find_header(&text, layout)?;
    let format = columns.format;
    let path = &text.path;
    let times = [Some(columns.start), columns.end, columns.duration].into_iter().flatten();
    if let Some(name) = header.repeated_name(times.map(|(column, _)| column).chain(columns.kind)) {
        return Err(Error::in_file(path, format!("two columns are named `{name}`; rename one")));
    }
    if let Some(select) = &layout.select
        && EventClass::named(select) != Some(format.class.unwrap_or(EventClass::Messages))
        && lower_name(path) != format!("{}.csv", select.to_lowercase())
    {
        let fault = format!("this table has no `{select}` to `select`; `match` keeps rows by their kind");
        return Err(Error::in_file(path, fault));
    }
    let is_stamped = header.keys[columns.start.0].contains("timestamp");
    let mut recording = OneRecording::new(&header);
    let mut events = Vec::new();
    let mut table = text.into_table(header)?;
    if let Some(kind) = columns.kind {
        table.has_text_in(kind);
    }
    let mut sums = Sums::default();
    let times = [columns.start, columns.end.or(columns.duration).unwrap_or(columns.start)];
    while events.len() <= MAX_EVENTS && table.next_row(tally)? {
        if sums.leaves_out(&mut table, times, columns.kind, tally) {
            continue;
        }
        recording.check(&table)?;
        match columns.event(&mut table)? {
            Some(event) => events.push(event),
            None => tally.add("no-time", "events with no time"),
        }
    }
    let has_own_clock = is_stamped || events.first().is_some_and(|event| is_a_date(event.start));
    let clock = format.clock.unwrap_or(if has_own_clock { TimeBase::Unknown } else { TimeBase::Recording });
    Ok(EventFile {
        space: format.space,
        used_keys: &["columns", "units"],
        ..EventFile::new(format.name, clock, events)
    })
}
