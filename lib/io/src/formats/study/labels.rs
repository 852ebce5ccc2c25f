//! A table that gives recordings their patients, and their clips a class or a caption.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use scanpath_engine::config::most_like;
use scanpath_engine::data::Time;
use scanpath_engine::error::{Error, Result};
use scanpath_engine::notices;

use super::spans::ALWAYS;
pub use super::spans::Spans;
use crate::formats::Tally;
use crate::formats::text::lines::Text;
use crate::formats::text::table::{Header, Table};
use crate::formats::text::times::{END_NAMES, START_NAMES, time_column, time_in};
use crate::formats::write::without_formula_guard;

const MAX_ROWS: usize = 1_000_000;

#[derive(Default, Clone)]
pub struct Labels {
    pub patient: Spans,
    pub class: Spans,
    pub caption: Spans,
}

impl Labels {
    pub fn is_empty(&self) -> bool {
        [&self.patient, &self.class, &self.caption].iter().all(|spans| spans.is_empty())
    }

    /// Adds what the table says of the same recording under another name.
    pub fn merge(&mut self, other: Self) -> Result<(), String> {
        let own = [&mut self.patient, &mut self.class, &mut self.caption];
        for (own, other) in own.into_iter().zip([other.patient, other.class, other.caption]) {
            own.merge(other)?;
        }
        Ok(())
    }
}

/// The form in which names of recordings are compared.
pub fn key(recording: &str) -> String {
    recording.replace('\\', "/").trim_start_matches("./").trim_end_matches('/').to_lowercase()
}

struct LabelColumns {
    recording: usize,
    span: [Option<(usize, i64)>; 2],
    /// The columns of the patient, the class and the caption.
    values: [Option<usize>; 3],
}

impl LabelColumns {
    fn find(header: &Header) -> Option<Self> {
        let names: [&[&str]; 3] = [&["patient", "patientid"], &["class", "label"], &["caption", "text"]];
        let values = names.map(|names| header.find(names));
        let recording = header.find(&["recording", "scan"]).filter(|_| values != [None; 3])?;
        Some(Self {
            recording,
            span: [START_NAMES, END_NAMES].map(|names| time_column(header, names)),
            values,
        })
    }

    fn has(&self, column: usize) -> bool {
        let times = self.span.map(|time| time.map(|(column, _)| column));
        column == self.recording || times.iter().chain(&self.values).any(|known| *known == Some(column))
    }

    fn span(&self, table: &mut Table) -> Result<Range<Time>> {
        let [start, end] = self.span.map(|column| column.map_or(Ok(None), |column| time_in(table, column)));
        match (start?, end?) {
            (None, None) => Ok(ALWAYS),
            (Some(start), Some(end)) if start < end => Ok(start..end),
            (Some(_), Some(_)) => Err(table.fault("`end` must be later than `start`")),
            _ => Err(table.fault("give both `start` and `end`, or neither for the whole recording")),
        }
    }
}

/// The labels of each recording, by its [`key`].
pub fn read(path: &Path, tally: &mut Tally) -> Result<BTreeMap<String, Labels>> {
    let text = Text::open(path)?;
    let Some((columns, header)) =
        text.headers().find_map(|header| Some((LabelColumns::find(&header)?, header)))
    else {
        let fault = format!(
            "it needs the column `recording`, and `class`, `patient` or `caption`; its columns are `{}`",
            text.likely_columns().join("`, `")
        );
        return Err(Error::in_file(path, fault));
    };
    // A misspelt `patient` would let one patient into both training and testing.
    let unread =
        header.names.iter().enumerate().filter(|(column, name)| !name.is_empty() && !columns.has(*column));
    for (_, name) in unread {
        let lacking = ["patient", "class", "caption", "start", "end"].into_iter();
        let lacking = lacking.filter(|known| header.find(&[known]).is_none());
        let unused = format!("{}: the column `{name}` is not used", path.display());
        match most_like(name, lacking) {
            Some(known) => {
                notices::doubt("unused-column", format!("{unused}; call it `{known}`, or delete it"))?
            }
            None => notices::note("unused-column", unused),
        }
    }
    let mut table = text.into_table(header)?;
    let mut all = BTreeMap::<String, Labels>::new();
    let mut rows = 0;
    while table.next_row(tally)? {
        rows += 1;
        let span = columns.span(&mut table)?;
        let cell = |column| {
            std::str::from_utf8(table.cell(column)).map(without_formula_guard).map_err(|_| {
                table.fault("its text is not UTF-8, so its letters would be misread; save it as UTF-8")
            })
        };
        let recording = key(cell(columns.recording)?);
        if recording.is_empty() {
            return Err(table.fault("the row names no recording; repeat the name in each row"));
        } else if rows > MAX_ROWS {
            return Err(table.fault(format_args!("the table is over the limit of {MAX_ROWS} rows")));
        }
        let Labels { patient, class, caption } = all.entry(recording).or_default();
        for ((spans, span), column) in
            [(patient, &ALWAYS), (class, &span), (caption, &span)].into_iter().zip(columns.values)
        {
            if let Some(value) = column.map(cell).transpose()?.filter(|value| !value.is_empty()) {
                spans.add(span, value.to_lowercase()).map_err(|fault| table.fault(fault))?;
            }
        }
    }
    if all.is_empty() { Err(Error::in_file(path, "it has no rows")) } else { Ok(all) }
}
