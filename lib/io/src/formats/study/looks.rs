//! `looks.csv`: labelled fixations, as a run wrote them or as a user has corrected them in a spreadsheet.

use std::io::Write;
use std::path::Path;

use scanpath_engine::data::{Author, Event, Label, Measures};
use scanpath_engine::error::{Error, Result};

use crate::formats::Tally;
use crate::formats::file_event::MAX_EVENTS;
use crate::formats::text::lines::Text;
use crate::formats::text::sums::Sums;
use crate::formats::text::table::{Header, OneRecording, Table};
use crate::formats::text::times::{END_NAMES, START_NAMES, time_column, time_in};
use crate::formats::write::{with_formula_guard, without_formula_guard};

pub const FILE_NAME: &str = "looks.csv";

/// Where a table has a label, who gave it, and how sure it is.
pub struct LabelColumns {
    pub text: usize,
    by: Option<usize>,
    probability: Option<usize>,
}

impl LabelColumns {
    pub fn find(header: &Header) -> Option<Self> {
        let text = header.find(&["label"])?;
        Some(Self { text, by: header.find(&["by"]), probability: header.find(&["probability"]) })
    }

    pub fn label(&self, table: &mut Table) -> Result<Label> {
        // People write remarks into this column, and no count depends on it.
        let probability = self.probability.and_then(|column| table.float(column).ok()?);
        let by = self.by.and_then(|column| Author::named(&table.text(column).ok()?.trim().to_lowercase()));
        let text = without_formula_guard(table.text(self.text)?).trim();
        Ok(Label { text: (!text.is_empty()).then(|| Label::spelling(text)), probability, by })
    }
}

/// Times come with their units.
struct LookColumns {
    start: (usize, i64),
    end: (usize, i64),
    label: LabelColumns,
    position: Option<(usize, usize)>,
    pupil: Option<usize>,
}

impl LookColumns {
    fn find(header: &Header) -> Option<Self> {
        header.is_fully_split().then_some(Self {
            start: time_column(header, START_NAMES)?,
            end: time_column(header, END_NAMES)?,
            label: LabelColumns::find(header)?,
            position: header.find(&["x"]).zip(header.find(&["y"])),
            pupil: header.find(&["pupil"]),
        })
    }

    /// The fixation in the current row, unless it has no times.
    fn fixation(&self, table: &mut Table) -> Result<Option<Event>> {
        let span = match (time_in(table, self.start)?, time_in(table, self.end)?) {
            (None, None) => return Ok(None),
            (Some(start), Some(end)) if start <= end => start..end,
            (Some(_), Some(_)) => return Err(table.fault("the fixation ends before it starts")),
            _ => return Err(table.fault("the fixation needs both its `start` and its `end`")),
        };
        let centre = match self.position {
            Some((x, y)) => table.float(x)?.zip(table.float(y)?).map(Into::into),
            None => None,
        };
        let label = Some(self.label.label(table)?);
        let pupil = self.pupil.map(|column| table.float(column)).transpose()?.flatten();
        let measures = Measures { pupil, ..Measures::default() }.boxed();
        Ok(Some(Event { centre, label, measures, ..Event::new(span, "fixation") }))
    }
}

/// The fixations in order of time, however the rows are sorted.
pub fn read(path: &Path, tally: &mut Tally) -> Result<Vec<Event>> {
    let mut fixations = read_rows(path, tally)?;
    fixations.sort_by_key(|fixation| (fixation.start, fixation.end));
    Ok(fixations)
}

/// The fixations in the order of their rows.
pub fn read_rows(path: &Path, tally: &mut Tally) -> Result<Vec<Event>> {
    let text = Text::open(path)?;
    let found = text.headers().find_map(|header| Some((LookColumns::find(&header)?, header)));
    let (columns, header) = found.ok_or_else(|| {
        let seen = text.describe_columns();
        Error::in_file(path, format_args!("it needs the columns `start`, `end` and `label`; {seen}"))
    })?;
    if let Some(name) = header.repeated_name([columns.start.0, columns.end.0, columns.label.text]) {
        return Err(Error::in_file(path, format!("two columns are named `{name}`; rename one")));
    }
    let mut recording = OneRecording::new(&header);
    let mut fixations = Vec::new();
    let mut table = text.into_table(header)?;
    let mut sums = Sums::default();
    let name = table.header.find(&["kind"]).unwrap_or(columns.label.text);
    table.has_text_in(columns.label.text);
    while table.next_row(tally)? {
        if sums.leaves_out(&mut table, [columns.start, columns.end], Some(name), tally) {
            continue;
        }
        recording.check(&table)?;
        match columns.fixation(&mut table)? {
            Some(_) if fixations.len() == MAX_EVENTS => {
                return Err(table.fault(format_args!("the file is over the limit of {MAX_EVENTS} events")));
            }
            Some(fixation) => fixations.push(fixation),
            None => tally.add("no-time", "rows with no time"),
        }
    }
    Ok(fixations)
}

/// Copies the table at `path`, which is as a run wrote it, with these `labels` in its rows.
pub fn copy_with(path: &Path, labels: &[Label], out: impl Write) -> csv::Result<()> {
    let mut old = csv::Reader::from_path(path)?;
    let mut new = csv::Writer::from_writer(out);
    let header = old.headers()?.clone();
    new.write_record(&header)?;
    for (row, label) in old.records().zip(labels) {
        let cell = |(column, cell): (&str, &str)| match column {
            "by" => label.by.map(Author::name).unwrap_or_default().to_owned(),
            "label" => with_formula_guard(label.text.as_deref().unwrap_or_default()),
            "probability" => {
                label.probability.map(|it| serde_json::json!(it).to_string()).unwrap_or_default()
            }
            _ => cell.to_owned(),
        };
        new.write_record(header.iter().zip(&row?).map(cell))?;
    }
    Ok(new.flush()?)
}
