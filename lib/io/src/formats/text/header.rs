//! The lines of a text that could be a table's header, and the columns that each names.

use std::collections::HashMap;
use std::io::Read;

use csv::{ByteRecord, ReaderBuilder};

use super::lines::Text;
use crate::formats::tally::shown;

const MOST_LINES_ABOVE: usize = 200;
const MOST_LISTED: usize = 40;
const SEPARATORS: &[u8] = b"\t;,| ";

/// Where a table starts in a [`Text`].
#[derive(Clone)]
pub struct Header {
    pub names: Vec<String>,
    /// The names, simplified.
    pub keys: Vec<String>,
    pub(crate) separator: u8,
    pub(crate) ends_with_cr: bool,
    /// The bytes and lines before it.
    pub(crate) skipped: (usize, u64),
}

/// A name in lower case with only its letters and digits, so that `Time [μs]` and `time_us` are the same.
pub fn simplified(name: &str) -> String {
    name.to_lowercase().replace(['µ', 'μ'], "u").chars().filter(|letter| letter.is_alphanumeric()).collect()
}

/// Adds ` (2)`, ` (3)` and so on to each name that an earlier one has in any letter case, so that a user can
/// choose each.
pub fn make_unique<'a>(names: impl IntoIterator<Item = &'a mut String>) {
    let mut counts = HashMap::<String, usize>::new();
    for name in names {
        let count = *counts.entry(name.to_lowercase()).and_modify(|count| *count += 1).or_insert(1);
        if count > 1 {
            *name = format!("{name} ({count})");
        }
    }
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

    /// Like [`Self::find`], for keys that each have a unit. The unit is returned with the column.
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

pub(crate) fn reader<R: Read>(separator: u8, source: R) -> csv::Reader<R> {
    ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .buffer_capacity(64 << 10)
        .from_reader(source)
}

/// Columns lined up with spaces have no empty cells, only runs of separators.
pub(crate) fn squeeze(row: &mut ByteRecord, separator: u8) {
    if separator == b' ' {
        *row = row.iter().filter(|cell| !cell.is_empty()).collect();
    }
}

/// A CSV reader takes long to build, and only quotation marks need one.
fn split(line: &[u8], separator: u8) -> Option<ByteRecord> {
    if line.contains(&b'"') {
        return reader(separator, line).into_byte_records().next()?.ok();
    }
    let line = line.strip_suffix(b"\n").or(line.strip_suffix(b"\r")).unwrap_or(line);
    Some(line.split(|&byte| byte == separator).collect())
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
        lines.filter(|(line, _)| !line.trim_ascii().is_empty()).take(MOST_LINES_ABOVE + 1).flat_map(
            |(line, skipped)| {
                SEPARATORS
                    .iter()
                    .filter(|&separator| line.contains(separator) || *separator == b'\t')
                    .filter_map(move |&separator| {
                        let mut row = split(line, separator)?;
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
                    })
            },
        )
    }

    pub fn lines_above(&self, header: &Header) -> impl Iterator<Item = &[u8]> {
        self.head[..header.skipped.0].split(|byte| b"\r\n".contains(byte))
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
            [] => format!("it has no header with at most {MOST_LINES_ABOVE} lines above it"),
            names if names.len() > MOST_LISTED => {
                format!("its {} columns begin with `{}`", names.len(), names[..MOST_LISTED].join("`, `"))
            }
            names => format!("its columns are `{}`", names.join("`, `")),
        }
    }
}
