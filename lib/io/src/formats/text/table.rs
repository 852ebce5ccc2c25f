//! Reads a delimited table from the header that a format recognises, wherever that stands.

use std::io::{self, Read};
use std::path::PathBuf;

use csv::ByteRecord;

use super::dates;
use super::grouping::{Evidence, is_ambiguous};
pub use super::header::{Header, simplified};
use super::header::{reader, squeeze};
use super::lines::{MAX_LINE_BYTES, NOT_UTF8, Text};
use super::number::Numbers;
use super::times::clock_time;
use crate::formats::Tally;
use crate::formats::tally::shown;
use scanpath_engine::data::Time;
use scanpath_engine::error::{Error, Result};

/// What a spreadsheet has in place of a value. These begin with `#`, as comments do.
const SPREADSHEET_ERRORS: &[&str] = &["#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"];

/// How many rows are looked at, at most, to tell a thousands separator from a decimal mark.
const SURVEYED_ROWS: usize = 5000;

impl Text {
    /// The rows under `header`.
    pub fn into_table(self, header: Header) -> Result<Table> {
        let mut table = self.into_rows(header);
        table.read_row()?;
        Ok(table)
    }

    /// The rows from where `header` stands, that one included.
    pub fn into_rows(self, header: Header) -> Table {
        let path = self.path.clone();
        let source = Source { bytes: self.into_bytes(header.skipped.0), total: 0, in_row: 0, ended: false };
        let columns = header.names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        Table {
            path,
            reader: reader(header.separator, source),
            header,
            columns,
            row: ByteRecord::new(),
            numbers: Numbers::default(),
            line: 0,
            begins_with_text: false,
            ends_with_a_value: false,
            repeated_headers: 0,
        }
    }
}

/// Refuses a row that never ends, which the CSV reader would hold whole.
struct Source {
    bytes: Box<dyn Read + Send>,
    total: u64,
    in_row: usize,
    ended: bool,
}

impl Read for Source {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.in_row > MAX_LINE_BYTES {
            return Err(io::Error::other(
                "a row is longer than the limit of 1 MiB; is a quotation mark left open?",
            ));
        }
        let count = self.bytes.read(buffer)?;
        // Empty lines are passed over, not held.
        self.in_row += buffer[..count].trim_ascii().len();
        self.total += count as u64;
        self.ended = count == 0;
        Ok(count)
    }
}

/// Refuses a table that runs several recordings together.
pub struct OneRecording {
    column: Option<usize>,
    first: Option<Vec<u8>>,
}

impl OneRecording {
    pub fn new(header: &Header) -> Self {
        Self { column: header.find(&["recordingid", "recordingname", "recording"]), first: None }
    }

    pub fn check(&mut self, table: &Table) -> Result<()> {
        let cell = self.column.map(|column| table.cell(column)).filter(|cell| !cell.is_empty());
        match cell.map(|cell| (cell, self.first.get_or_insert_with(|| cell.to_vec()))) {
            Some((cell, first)) if cell != first => Err(table.fault(format_args!(
                "the table holds several recordings: `{}` follows `{}`; keep the rows of one",
                shown(cell),
                shown(first)
            ))),
            _ => Ok(()),
        }
    }
}

pub struct Table {
    pub path: PathBuf,
    pub header: Header,
    /// The number of columns, not counting unnamed ones at the end.
    columns: usize,
    reader: csv::Reader<Source>,
    row: ByteRecord,
    numbers: Numbers,
    /// Where the current row begins.
    line: u64,
    begins_with_text: bool,
    /// Whether the last column is read as samples' values.
    ends_with_a_value: bool,
    /// How often the header has come again, as it does before each trial in some logs.
    pub repeated_headers: u32,
}

impl Table {
    fn read_row(&mut self) -> Result<bool> {
        let before = self.reader.position().line();
        self.reader.get_mut().in_row = 0;
        self.line = self.header.skipped.1 + before;
        let more = self.reader.read_byte_record(&mut self.row).map_err(|cause| self.fault(cause))?;
        // A row ends at the CR of a CRLF, so its LF is counted with the next row.
        let own_break = u64::from(!self.header.ends_with_cr && !self.reader.get_ref().ended);
        let breaks = (self.reader.position().line() - before).saturating_sub(own_break);
        self.line = (self.line + breaks).max(self.reader.position().record());
        if breaks > u64::from(self.header.ends_with_cr) {
            self.line -=
                self.row.as_slice().iter().filter(|&&byte| byte == b'\n').count().min(breaks as usize) as u64;
            let looks_like_a_row = |line: &[u8]| {
                line.iter().filter(|&&byte| byte == self.header.separator).count() + 1
                    >= self.header.names.len()
            };
            if self.row.iter().any(|cell| cell.split(|&byte| byte == b'\n').skip(1).any(looks_like_a_row)) {
                return Err(self.fault("a quotation mark is left open, and swallows the rows after it"));
            }
        }
        squeeze(&mut self.row, self.header.separator);
        Ok(more)
    }

    /// Says that `column` holds users' text, so that a whole row that begins there with `#` is no comment.
    pub fn has_text_in(&mut self, column: usize) {
        self.begins_with_text |= column == 0;
    }

    /// Says that `columns` hold samples' values, so that a row that is cut inside one is left out.
    pub fn has_values_in(&mut self, mut columns: impl Iterator<Item = usize>) {
        self.ends_with_a_value = columns.any(|column| column + 1 == self.columns);
    }

    fn is_the_header_again(&self) -> bool {
        let is_its_name = |(column, name): (usize, &String)| {
            let cell = self.cell(column);
            cell.strip_prefix(b"#").unwrap_or(cell).trim_ascii().eq_ignore_ascii_case(name.as_bytes())
        };
        let begins_with_digit = |bytes: &[u8]| bytes.first().is_some_and(u8::is_ascii_digit);
        !begins_with_digit(self.row.as_slice())
            && self.columns > 1
            && self.header.names.iter().enumerate().all(is_its_name)
    }

    /// Whether the file ends before the end of the row. Many programs write no line end after the last row,
    /// so such a row counts as whole unless it lacks a cell or its last value is no number.
    fn is_cut(&self) -> bool {
        if !self.reader.get_ref().ended {
            return false;
        }
        if self.row.len() < self.columns {
            return true;
        }
        if !self.ends_with_a_value {
            return false;
        }
        if Numbers::default().float(self.cell(self.columns - 1)).is_err() {
            return true;
        }
        let text =
            "the file stops with no line end; its last value is used, but would be wrong if the file was cut";
        scanpath_engine::notices::note("no-line-end", format_args!("{}: {text}", self.place()));
        false
    }

    /// Moves to the next row that holds anything, and says whether there is one.
    pub fn next_row(&mut self, tally: &mut Tally) -> Result<bool> {
        let columns = self.columns;
        while self.read_row()? {
            if self.is_the_header_again() {
                self.repeated_headers += 1;
                continue;
            }
            let is_an_error = || SPREADSHEET_ERRORS.iter().any(|error| error.as_bytes() == self.cell(0));
            let is_text = || (self.begins_with_text || is_an_error()) && self.row.len() >= columns;
            if self.row.as_slice().trim_ascii().is_empty() || (self.cell(0).starts_with(b"#") && !is_text()) {
                continue;
            }
            if self.is_cut() {
                tally.add("cut-row", "rows cut short at the end of the file");
                continue;
            }
            if (self.header.names.len()..self.row.len()).any(|extra| !self.cell(extra).is_empty()) {
                let hint = if self.header.separator == b',' {
                    "; with decimal commas, separate the cells by `;` or tabs"
                } else {
                    ""
                };
                return Err(self.fault(format!(
                    "the row has {} cells, but the header has {columns}{hint}",
                    self.row.len()
                )));
            }
            return Ok(true);
        }
        Ok(false)
    }

    /// Empty if the row stops before `column`.
    pub fn cell(&self, column: usize) -> &[u8] {
        self.row.get(column).unwrap_or_default().trim_ascii()
    }

    /// Whether the row has fewer than half of the header's cells filled, as a line of text has.
    pub fn is_mostly_empty(&self) -> bool {
        2 * self.row.iter().filter(|cell| !cell.is_empty()).count() < self.columns.max(3)
    }

    pub fn text(&self, column: usize) -> Result<&str> {
        str::from_utf8(self.cell(column)).map_err(|_| self.fault(NOT_UTF8))
    }

    #[inline]
    fn settle_mark(&mut self, column: usize) {
        if self.numbers.mark.is_none() && is_ambiguous(self.cell(column)) {
            self.numbers.mark = self.surveyed_mark(column);
        }
    }

    /// The decimal mark, as the file's first rows show it. The current cell of `column` is ambiguous.
    #[cold]
    fn surveyed_mark(&self, column: usize) -> Option<u8> {
        let mut table = Text::open(&self.path).ok()?.into_rows(self.header.clone());
        let mut evidence = Evidence::default();
        for _ in 0..SURVEYED_ROWS {
            if evidence.is_final() || !table.read_row().unwrap_or(false) {
                break;
            }
            (0..table.row.len()).for_each(|other| evidence.see(table.cell(other), other == column));
        }
        Some(evidence.mark(*self.cell(column).iter().nth_back(3)?))
    }

    #[inline]
    pub fn float(&mut self, column: usize) -> Result<Option<f64>> {
        self.settle_mark(column);
        let value = self.numbers.float(self.row.get(column).unwrap_or_default().trim_ascii());
        value.map_err(|fault| self.fault_in(column, &fault))
    }

    /// The time in `column`: a number of `unit` nanoseconds, a clock's reading or a date.
    #[inline]
    pub fn time(&mut self, column: usize, unit: i64) -> Result<Option<Time>> {
        self.settle_mark(column);
        let value = self.numbers.time(self.row.get(column).unwrap_or_default().trim_ascii(), unit);
        value.or_else(|fault| self.written_time(column, &fault).map(Some))
    }

    fn written_time(&self, column: usize, not_a_number: &str) -> Result<Time> {
        let text = String::from_utf8_lossy(self.cell(column));
        let time = clock_time(&text).map(Ok).or_else(|| dates::parse(&text));
        time.unwrap_or(Err(not_a_number)).map_err(|fault| self.fault_in(column, fault))
    }

    /// A cell such as `(0.5, 0.25)`.
    pub fn pair(&mut self, column: usize) -> Result<Option<[f64; 2]>> {
        let cell = self.row.get(column).unwrap_or_default();
        let mut parts = cell.split(|byte| b"()[], ".contains(byte)).filter(|part| !part.is_empty());
        // Python writes these with points, whatever a spreadsheet has done to the other cells.
        let [x, y] = [(); 2].map(|()| Numbers::default().float(parts.next().unwrap_or_default()));
        x.and_then(|x| Ok(x.zip(y?).map(Into::into))).map_err(|fault| self.fault_in(column, &fault))
    }

    #[cold]
    fn fault_in(&self, column: usize, fault: &str) -> Error {
        self.fault(format_args!(
            "column `{}`: {fault}",
            self.header.names.get(column).map_or("", String::as_str)
        ))
    }

    /// The file and the line of the current row.
    pub fn place(&self) -> String {
        format!("{}:{}", self.path.display(), self.line)
    }

    /// An error about the current row.
    pub fn fault(&self, message: impl std::fmt::Display) -> Error {
        Error::input(format!("{}: {message}", self.place()))
    }
}
