//! Signals in a table: a column of times, and a column for each channel.

use std::path::Path;

use scanpath_engine::data::Time;
use scanpath_engine::error::{Error, Result};
use scanpath_engine::notices;

use super::file::{Row, Selection, SignalFile, SignalSettings};
use crate::formats::gaze::{Samples, TimeBase};
use crate::formats::tally::shown;
use crate::formats::text::lines::Text;
use crate::formats::text::table::{Header, OneRecording, Table};
use crate::formats::text::times::{INSTANT_NAMES, SECOND, TimeColumn, is_a_date, last_word, time_in};
use crate::formats::{Numbers, Tally};

/// How many rows are looked at, at least, to tell the columns of numbers from those of text.
const SURVEYED_ROWS: usize = 200;

fn rows_under(path: &Path, header: &Header) -> Result<Table> {
    Text::open(path)?.into_table(header.clone())
}

/// The first times under `header`, up to any fault, which the reading of the rows will report.
fn first_times(path: &Path, header: &Header, time: (usize, i64)) -> Vec<Time> {
    let Ok(mut table) = rows_under(path, header) else { return Vec::new() };
    let next = || table.next_row(&mut Tally::default()).ok()?.then(|| time_in(&mut table, time).ok())?;
    std::iter::from_fn(next).take(SURVEYED_ROWS).flatten().collect()
}

/// A title may have the word `time` too, so a header that has times under it is preferred.
fn find_header(text: &Text, layout: &SignalSettings) -> Result<(Header, TimeColumn)> {
    let candidates = || {
        text.headers().filter(|header| header.names.len() > 1 && header.is_fully_split()).filter_map(
            |header| {
                let time = TimeColumn::chosen(&header, layout.time_column.as_deref(), INSTANT_NAMES)?;
                Some((header, time))
            },
        )
    };
    let found =
        candidates().find(|(header, time)| !first_times(&text.path, header, (time.index, 1)).is_empty());
    found.or_else(|| candidates().next()).ok_or_else(|| {
        let seen = text.describe_columns();
        let fault = match &layout.time_column {
            Some(name) => format!("it has no column `{name}` with channels beside it; {seen}"),
            None => format!(
                "it has no column `time`, `timestamp` or `t` with channels beside it; {seen}\n\
                 help: name the column and its unit:\n  columns: {{ time: NAME }}\n  units: {{ time: ms }}"
            ),
        };
        Error::in_file(&text.path, fault)
    })
}

/// Whether a program has added the column to number or name its rows. pandas leaves its index unnamed.
fn is_bookkeeping(header: &Header, column: usize) -> bool {
    let key = header.keys[column].as_str();
    ["seq", "stream", "recordingid", "sectionid", "unnamed0"].contains(&key)
        || (column == 0 && key.is_empty())
}

/// Whether the column's name says that it measures nothing. A `Pulsatility Index` does measure.
fn is_an_id(header: &Header, column: usize) -> bool {
    last_word(&header.names[column]) == "id"
        || ["index", "idx", "row", "recording"].contains(&header.keys[column].as_str())
}

/// The columns that hold mostly numbers, or nothing. One that starts empty is followed until it has a value.
fn numeric_columns(path: &Path, header: &Header, time: usize) -> Result<Vec<usize>> {
    #[derive(Default, Clone, PartialEq)]
    struct Cells {
        numbers: usize,
        texts: usize,
    }
    let columns: Vec<usize> =
        (0..header.names.len()).filter(|&column| column != time && !is_bookkeeping(header, column)).collect();
    let mut table = rows_under(path, header)?;
    let mut seen = vec![Cells::default(); header.names.len()];
    let mut watched = columns.clone();
    let mut rows = 0;
    // A fault ends the survey only: the rows before it can still be read.
    while !watched.is_empty() && table.next_row(&mut Tally::default()).unwrap_or(false) {
        for &column in &watched {
            match Numbers::default().float(table.cell(column)) {
                Ok(number) => seen[column].numbers += usize::from(number.is_some()),
                Err(_) => seen[column].texts += 1,
            }
        }
        rows += 1;
        if rows >= SURVEYED_ROWS {
            watched.retain(|&column| seen[column] == Cells::default() && !header.names[column].is_empty());
        }
    }
    let (numeric, others): (Vec<usize>, Vec<usize>) = columns
        .into_iter()
        .filter(|&column| !header.names[column].is_empty() || seen[column] != Cells::default())
        .partition(|&column| {
            let is_numeric = seen[column].numbers >= seen[column].texts;
            is_numeric && !header.names[column].is_empty() && !is_an_id(header, column)
        });
    if numeric.is_empty() {
        let fault = format!("it has no column of numbers besides the time: `{}`", header.names.join("`, `"));
        return Err(Error::in_file(path, fault));
    } else if !others.is_empty() {
        let name = |&column: &usize| match header.names[column].as_str() {
            "" => format!("column {}", column + 1),
            name => format!("`{}`", shown(name.as_bytes())),
        };
        notices::note(
            "unused-column",
            format_args!(
                "{}: columns with text, ids or no name are not channels unless `channels` names them: {}",
                path.display(),
                others.iter().map(name).collect::<Vec<_>>().join(", ")
            ),
        );
    }
    Ok(numeric)
}

pub fn open(text: &Text, layout: &SignalSettings) -> Result<SignalFile> {
    let path = &text.path;
    let (header, column) = find_header(text, layout)?;
    if let Some(name) = header.repeated_name([column.index]) {
        return Err(Error::in_file(path, format!("two columns are named `{name}`; rename one")));
    }
    let selection = match layout.channels {
        Some(_) => Selection::new(path, &header.names, layout)?,
        None => Selection::of(path, &header.names, numeric_columns(path, &header, column.index)?)?,
    };
    let unit = layout.time_unit.or(column.unit);
    let time = (column.index, unit.unwrap_or(SECOND));
    let first = first_times(path, &header, time);
    let is_whole = |time: &Time| time.nanos() % SECOND == 0 && !is_a_date(*time);
    if unit.is_none() && first.len() >= 10 && first.iter().all(is_whole) {
        let text = format!(
            "{}: the times in `{}` are whole numbers with no unit; say which they have, as in \
             `units: {{ time: ms }}`",
            path.display(),
            header.names[column.index]
        );
        notices::doubt("unit-assumed", text)?;
    }
    let (format, clock) = match header.keys[column.index].as_str() {
        "timestampns" if header.find(&["recordingid"]).is_some() => ("Pupil Cloud", TimeBase::Tracker),
        "time" if unit.is_none() && !first.first().copied().is_some_and(is_a_date) => {
            ("plain table", TimeBase::Recording)
        }
        _ => ("table", TimeBase::Unknown),
    };
    let mut table = rows_under(path, &header)?;
    table.has_values_in(selection.places.iter().copied().chain([time.0]));
    let rows = Rows {
        table,
        recording: OneRecording::new(&header),
        time,
        values: vec![0.0; selection.places.len()],
        columns: selection.places,
    };
    Ok(SignalFile { format, clock, channels: selection.names, rows: Box::new(rows) })
}

struct Rows {
    table: Table,
    recording: OneRecording,
    /// The column of the time, and its unit.
    time: (usize, i64),
    columns: Vec<usize>,
    values: Vec<f64>,
}

impl Samples<Row> for Rows {
    fn next(&mut self, tally: &mut Tally) -> Result<Option<Row>> {
        while self.table.next_row(tally)? {
            self.recording.check(&self.table)?;
            let Some(time) = time_in(&mut self.table, self.time)? else {
                tally.add("no-time", "rows with no time");
                continue;
            };
            let with_help =
                |fault| Error::input(format!("{fault}; correct it, or leave the column out with `channels`"));
            for (value, &column) in self.values.iter_mut().zip(&self.columns) {
                *value = self.table.float(column).map_err(with_help)?.unwrap_or(f64::NAN);
            }
            return Ok(Some(Row { time, values: self.values[..].into() }));
        }
        Ok(None)
    }
}
