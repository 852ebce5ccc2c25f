//! A table that gives recordings their patients, and their clips a class or a caption.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use super::Tally;
use super::lines::Text;
use super::table::{Header, Table};
use super::times::{END_NAMES, START_NAMES, time_column, time_in};
use super::write::without_formula_guard;
use crate::config::nearest;
use crate::data::Time;
use crate::error::{Error, Result};
use crate::notices;

const MAX_ROWS: usize = 1_000_000;
const ALWAYS: Range<Time> = Time::MIN..Time::MAX;

/// What holds for stretches of one recording.
#[derive(Default, Clone)]
pub struct Spans(Vec<(Range<Time>, String)>);

impl Spans {
    /// The value of the shortest stretch that `time` is in.
    pub fn at(&self, time: Time) -> Option<&str> {
        let holding = self.0.iter().filter(|(span, _)| span.contains(&time));
        holding
            .min_by_key(|(span, _)| (*span == ALWAYS, span.end.since(span.start)))
            .map(|(_, value)| &**value)
    }

    pub fn values(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(_, value)| &**value)
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut String> {
        self.0.iter_mut().map(|(_, value)| value)
    }

    /// The stretches that none of `times` is in.
    pub fn unmatched(&self, times: &[Time]) -> impl Iterator<Item = &(Range<Time>, String)> {
        self.0.iter().filter(|(span, _)| *span != ALWAYS && !times.iter().any(|time| span.contains(time)))
    }

    /// The value that holds throughout, if that is all there is.
    pub fn throughout(&self) -> Option<&str> {
        self.at(Time::MIN).filter(|_| self.0.len() == 1)
    }

    /// Makes `value` the one of the middle of `span`, in the place of any shorter stretch that has that.
    pub fn overrule(&mut self, span: Range<Time>, value: String) {
        let middle = span.start.midpoint(span.end);
        let is_longer = |other: &Range<Time>| {
            *other == ALWAYS || other.end.since(other.start) > span.end.since(span.start)
        };
        self.0.retain(|(other, _)| !other.contains(&middle) || is_longer(other));
        self.0.push((span, value));
    }

    /// A stretch may lie inside another. Any other overlap would leave a clip with two values.
    fn add(&mut self, span: &Range<Time>, value: String) -> Result<(), String> {
        let inside = |a: &Range<Time>, b: &Range<Time>| a != b && b.start <= a.start && a.end <= b.end;
        let clashes = |(other, _): &&(Range<Time>, String)| {
            other.start < span.end && span.start < other.end && !inside(span, other) && !inside(other, span)
        };
        match self.0.iter().filter(clashes).find(|(_, other)| *other != value) {
            Some((_, other)) => Err(format!("an earlier row says `{other}` where this one says `{value}`")),
            None if self.0.contains(&(span.clone(), value.clone())) => Ok(()),
            None => {
                self.0.push((span.clone(), value));
                Ok(())
            }
        }
    }
}

#[derive(Default, Clone)]
pub struct Labels {
    pub patient: Spans,
    pub class: Spans,
    pub caption: Spans,
}

impl Labels {
    pub fn is_empty(&self) -> bool {
        [&self.patient, &self.class, &self.caption].iter().all(|spans| spans.0.is_empty())
    }

    /// Adds what the table says of the same recording under another name.
    pub fn merge(&mut self, other: Self) -> Result<(), String> {
        let own = [&mut self.patient, &mut self.class, &mut self.caption];
        for (own, other) in own.into_iter().zip([other.patient, other.class, other.caption]) {
            if own.0.is_empty() {
                *own = other;
            } else {
                other.0.into_iter().try_for_each(|(span, value)| own.add(&span, value))?;
            }
        }
        Ok(())
    }
}

/// The form in which names of recordings are compared.
pub fn key(recording: &str) -> String {
    recording.replace('\\', "/").trim_start_matches("./").trim_end_matches('/').to_lowercase()
}

struct Columns {
    recording: usize,
    span: [Option<(usize, i64)>; 2],
    /// Of the patient, the class and the caption.
    values: [Option<usize>; 3],
}

impl Columns {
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
    let Some((columns, header)) = text.headers().find_map(|header| Some((Columns::find(&header)?, header)))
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
        let help = nearest(name, ["patient", "class", "caption", "start", "end"]);
        notices::warn(
            "unused-column",
            format_args!("{}: the column `{name}` is not used; {help}", path.display()),
        );
    }
    let (mut table, mut all, mut rows) = (text.into_table(header)?, BTreeMap::<String, Labels>::new(), 0);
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
