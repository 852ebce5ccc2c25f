//! Reads a delimited table from the header that a format recognises, wherever that stands.

use std::io::{self, Read};
use std::path::PathBuf;

use csv::{ByteRecord, ReaderBuilder};

use super::Tally;
use super::lines::{MAX_LINE_BYTES, NOT_UTF8, Text};
use super::number::{Numbers, shown};
use crate::data::Time;
use crate::error::{Error, Result};

const SEPARATORS: &[u8] = b"\t;,| ";

/// Where a table starts in a [`Text`].
#[derive(Clone)]
pub struct Header {
    pub names: Vec<String>,
    /// The names, simplified.
    pub keys: Vec<String>,
    separator: u8,
    ends_with_cr: bool,
    /// The bytes and lines before it.
    skipped: (usize, u64),
}

/// A name in lower case with only its letters and digits, so that `Time [μs]` and `time_us` are the same.
pub fn simplified(name: &str) -> String {
    name.to_lowercase().replace(['µ', 'μ'], "u").chars().filter(|letter| letter.is_alphanumeric()).collect()
}

impl Header {
    /// For a tab-separated file whose columns are named elsewhere.
    pub fn given(names: Vec<String>) -> Self {
        Self::new(names, b'\t', false, (0, 0))
    }

    fn new(names: Vec<String>, separator: u8, ends_with_cr: bool, skipped: (usize, u64)) -> Self {
        Self {
            keys: names.iter().map(|name| simplified(name)).collect(),
            names,
            separator,
            ends_with_cr,
            skipped,
        }
    }

    /// The column of the first of `keys` that there is.
    /// They are simplified names, where a final `#` stands for a number.
    pub fn find(&self, keys: &[&str]) -> Option<usize> {
        let fits = |key: &str, found: &str| match key.strip_suffix('#') {
            Some(stem) => found
                .strip_prefix(stem)
                .is_some_and(|rest| rest.starts_with(|first: char| first.is_ascii_digit())),
            None => key == found,
        };
        keys.iter().find_map(|key| self.keys.iter().position(|found| fits(key, found)))
    }

    /// The same for keys that each have a unit, which comes with the column.
    pub fn find_with_unit<U: Copy>(&self, keys: &[(&str, U)]) -> Option<(usize, U)> {
        keys.iter().find_map(|&(key, unit)| Some((self.find(&[key])?, unit)))
    }

    pub fn is_first_line(&self) -> bool {
        self.skipped.0 == 0
    }

    /// Whether the line was split by its own separator, so that no name still holds another.
    pub fn is_fully_split(&self) -> bool {
        (self.separator != b' ' && self.names.len() > 1)
            || !self.names.iter().any(|name| name.contains(['\t', ';', ',', '|']))
    }

    /// The first of `columns` whose name another column has too.
    pub fn repeated_name(&self, columns: impl IntoIterator<Item = usize>) -> Option<&str> {
        let mut names = columns.into_iter().map(|column| self.names[column].as_str());
        names.find(|name| self.names.iter().filter(|other| other == name).count() > 1)
    }

    /// The column that a user calls `name`.
    pub fn named(&self, name: &str) -> Option<usize> {
        self.names.iter().position(|other| other == name).or_else(|| self.find(&[&simplified(name)]))
    }
}

fn reader<R: Read>(separator: u8, source: R) -> csv::Reader<R> {
    ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .buffer_capacity(64 << 10)
        .from_reader(source)
}

/// Columns lined up with spaces have no empty cells, only runs of separators.
fn squeeze(row: &mut ByteRecord, separator: u8) {
    if separator == b' ' {
        *row = row.iter().filter(|cell| !cell.is_empty()).collect();
    }
}

impl Text {
    /// Each of the first lines as each separator would split it.
    pub fn headers(&self) -> impl Iterator<Item = Header> {
        let mut next = (0, 0);
        let lines = self.head.split_inclusive(|byte| b"\r\n".contains(byte)).map(move |line| {
            let skipped = next;
            next = (next.0 + line.len(), next.1 + u64::from(line.ends_with(b"\n")));
            (line, skipped)
        });
        lines.filter(|(line, _)| !line.trim_ascii().is_empty()).take(200).flat_map(|(line, skipped)| {
            SEPARATORS.iter().filter(|&separator| line.contains(separator) || *separator == b'\t').filter_map(
                move |&separator| {
                    let mut row = reader(separator, line).into_byte_records().next()?.ok()?;
                    squeeze(&mut row, separator);
                    // In `# time x y`, as NumPy writes a header, the mark is no column.
                    if separator == b' ' && row.get(0) == Some(b"#") {
                        row = row.iter().skip(1).collect();
                    }
                    let name = |cell| {
                        String::from_utf8_lossy(cell)
                            .trim_start_matches('#')
                            .trim()
                            .trim_matches('"')
                            .to_owned()
                    };
                    Some(Header::new(
                        row.iter().map(name).collect(),
                        separator,
                        line.ends_with(b"\r"),
                        skipped,
                    ))
                },
            )
        })
    }

    /// The names in what most looks like a header, for a message about an unknown table.
    pub fn likely_columns(&self) -> Vec<String> {
        let words = |header: &Header| {
            header.names.iter().filter(|name| name.starts_with(char::is_alphabetic)).count()
        };
        let headers: Vec<Header> =
            self.headers().filter(|header| header.separator != b' ' && words(header) > 1).collect();
        let best = headers.into_iter().rev().max_by_key(words);
        best.map_or_else(Vec::new, |header| header.names.iter().map(|name| shown(name.as_bytes())).collect())
    }

    /// What to say of this table's columns when it lacks one.
    pub fn describe_columns(&self) -> String {
        match &self.likely_columns()[..] {
            [] => "it has no header in its first 200 lines".to_owned(),
            names => format!("its columns are `{}`", names.join("`, `")),
        }
    }

    /// The rows under `header`.
    pub fn into_table(self, header: Header) -> Result<Table> {
        let mut table = self.into_rows(header);
        table.read_row()?;
        Ok(table)
    }

    /// The rows from where `header` stands, that one included.
    pub fn into_rows(self, header: Header) -> Table {
        let (path, source) =
            (self.path.clone(), Source { bytes: self.into_bytes(header.skipped.0), in_row: 0, ended: false });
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
        }
    }
}

/// Refuses a row that never ends, which the CSV reader would hold whole.
struct Source {
    bytes: Box<dyn Read + Send>,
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
    path: PathBuf,
    pub header: Header,
    /// Not counting unnamed ones at the end.
    columns: usize,
    reader: csv::Reader<Source>,
    row: ByteRecord,
    numbers: Numbers,
    /// Where the current row begins.
    line: u64,
    begins_with_text: bool,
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

    /// Moves to the next row that holds anything, and says whether there is one.
    pub fn next_row(&mut self, tally: &mut Tally) -> Result<bool> {
        let columns = self.columns;
        while self.read_row()? {
            let is_text = self.begins_with_text && self.row.len() >= columns;
            if self.row.as_slice().trim_ascii().is_empty() || (self.cell(0).starts_with(b"#") && !is_text) {
                continue;
            }
            if self.row.len() < columns && self.reader.get_ref().ended {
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

    pub fn text(&self, column: usize) -> Result<&str> {
        str::from_utf8(self.cell(column)).map_err(|_| self.fault(NOT_UTF8))
    }

    #[inline]
    pub fn float(&mut self, column: usize) -> Result<Option<f64>> {
        let value = self.numbers.float(self.row.get(column).unwrap_or_default().trim_ascii());
        value.map_err(|fault| self.fault_in(column, &fault))
    }

    /// The time in `column`, whose unit is `unit` nanoseconds.
    #[inline]
    pub fn time(&mut self, column: usize, unit: i64) -> Result<Option<Time>> {
        let value = self.numbers.time(self.row.get(column).unwrap_or_default().trim_ascii(), unit);
        value.map_err(|fault| self.fault_in(column, &fault))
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
        self.fault(format_args!("column `{}`: {fault}", self.header.names[column]))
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
