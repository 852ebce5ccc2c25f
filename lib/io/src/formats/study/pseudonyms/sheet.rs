//! A table that people edit too, and that is therefore written back with all that was in it.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use csv::{ByteRecord, Terminator, WriterBuilder};
use same_file::Handle;
use scanpath_engine::error::{Error, Result};

use crate::formats::files::{folder_of, signature};
use crate::formats::text::header::{reader, simplified};
use crate::formats::text::lines::{NOT_UTF8, Text};
use crate::formats::write::{with_formula_guard, without_formula_guard};

const OWNER_ONLY: u32 = 0o600;
const UTF8_MARK: &[u8] = b"\xef\xbb\xbf";
const UTF16_MARKS: [&[u8]; 2] = [b"\xff\xfe", b"\xfe\xff"];

pub struct Sheet {
    pub path: PathBuf,
    /// What stands before the header: a byte order mark, or a title.
    above: Vec<u8>,
    separator: u8,
    terminator: Terminator,
    /// The first is the header. Cells stay bytes, since users' own may be in any encoding.
    rows: Vec<Vec<Vec<u8>>>,
    has_changed: bool,
}

/// Waits until no other command holds the file at `path`, and makes an empty one if there is none.
pub fn lock(path: &Path) -> Result<File> {
    let attempt = || -> io::Result<Option<File>> {
        fs::create_dir_all(folder_of(path))?;
        let opened = File::options().append(true).create(true).mode(OWNER_ONLY).open(path);
        let file = match opened {
            // A table that needs no new row need not be writable.
            Err(cause) if cause.kind() == ErrorKind::PermissionDenied && path.is_file() => File::open(path)?,
            opened => opened?,
        };
        file.lock()?;
        // The previous holder of the lock may have replaced the file.
        let is_current = Handle::from_path(path).ok() == Some(Handle::from_file(file.try_clone()?)?);
        Ok(is_current.then_some(file))
    };
    if path.exists() && !path.is_file() {
        return Err(Error::in_file(path, "not a regular file; name a table, or a new file"));
    }
    loop {
        if let Some(file) = attempt().map_err(|cause| Error::writing(path, cause))? {
            return Ok(file);
        }
    }
}

impl Sheet {
    /// The table whose header has all of `columns`. A missing or empty file is a table with no rows.
    pub fn read(path: &Path, columns: &[&str]) -> Result<Self> {
        let mut sheet = Self {
            path: path.to_owned(),
            above: Vec::new(),
            separator: b',',
            terminator: Terminator::Any(b'\n'),
            rows: vec![columns.iter().map(|name| name.as_bytes().to_vec()).collect()],
            has_changed: false,
        };
        let first_bytes = if path.exists() { signature(path)? } else { Vec::new() };
        if first_bytes.is_empty() {
            return Ok(sheet);
        }
        let text = Text::open(path)?;
        let mut headers = text.headers().filter(|header| header.separator != b' ');
        let found = headers.find(|header| columns.iter().all(|name| header.find(&[name]).is_some()));
        drop(headers);
        let Some(header) = found else {
            let names = columns.join("`, `");
            let fault = format!("it needs the columns `{names}`; to start such a table, name a new file");
            return Err(Error::in_file(path, fault));
        };
        // Without the mark, a spreadsheet would take the UTF-8 that is written for another encoding.
        if [UTF8_MARK].iter().chain(&UTF16_MARKS).any(|mark| first_bytes.starts_with(mark)) {
            sheet.above.extend(UTF8_MARK);
        }
        sheet.above.extend(&text.head[..header.skipped.0]);
        sheet.separator = header.separator;
        if header.ends_with_cr {
            sheet.terminator = Terminator::CRLF;
        }
        sheet.rows = rows_in(text.into_bytes(header.skipped.0), header.separator)
            .map_err(|cause| Error::in_file(path, cause))?;
        Ok(sheet)
    }

    /// The numbers of the rows under the header.
    pub fn rows(&self) -> std::ops::Range<usize> {
        1..self.rows.len()
    }

    fn column(&self, name: &str) -> Option<usize> {
        let key = simplified(name);
        self.rows[0].iter().position(|cell| simplified(&String::from_utf8_lossy(cell)) == key)
    }

    /// Empty if there is no such cell.
    pub fn cell(&self, row: usize, column: &str) -> Result<&str> {
        let bytes = self.column(column).and_then(|column| self.rows[row].get(column));
        let text = str::from_utf8(bytes.map_or(&[], |bytes| bytes.trim_ascii()));
        text.map(without_formula_guard).map_err(|_| self.fault(row, NOT_UTF8))
    }

    /// The lines of `row` that follow a line break inside a cell.
    pub fn further_lines(&self, row: usize) -> impl Iterator<Item = &[u8]> {
        self.rows[row].iter().flat_map(|cell| cell.split(|byte| b"\r\n".contains(byte)).skip(1))
    }

    /// A column that the table lacks is added after all of its cells.
    pub fn set(&mut self, row: usize, column: &str, text: &str) {
        if self.cell(row, column).is_ok_and(|old| old == text) {
            return;
        }
        let column = self.column(column).unwrap_or_else(|| {
            let width = self.rows.iter().map(Vec::len).max().unwrap_or_default();
            self.rows[0].resize(width, Vec::new());
            self.rows[0].push(column.into());
            width
        });
        let cells = &mut self.rows[row];
        cells.resize(cells.len().max(column + 1), Vec::new());
        cells[column] = with_formula_guard(text).into();
        self.has_changed = true;
    }

    /// Gives the new row's number.
    pub fn add_row(&mut self) -> usize {
        self.rows.push(Vec::new());
        self.rows.len() - 1
    }

    pub fn fault(&self, row: usize, message: &str) -> Error {
        Error::in_file(&self.path, format!("row {row} under the header: {message}"))
    }

    /// Replaces the file in one step. Only a table that its owner has opened to others stays open to them.
    pub fn save(&self) -> Result<()> {
        let write = || -> io::Result<()> {
            let path = self.path.canonicalize()?;
            let old = path.metadata()?;
            let mut new = tempfile::Builder::new().prefix(".scanpath").tempfile_in(folder_of(&path))?;
            new.write_all(&self.bytes()?)?;
            if old.len() > 0 && fchown(&new, None, Some(old.gid())).is_ok() {
                new.as_file().set_permissions(PermissionsExt::from_mode(old.mode()))?;
            }
            new.as_file().sync_all()?;
            new.persist(&path)?;
            Ok(())
        };
        match self.has_changed {
            true => write().map_err(|cause| Error::writing(&self.path, cause)),
            false => Ok(()),
        }
    }

    fn bytes(&self) -> io::Result<Vec<u8>> {
        let mut builder = WriterBuilder::new();
        builder.delimiter(self.separator).terminator(self.terminator).flexible(true);
        let mut table = builder.from_writer(self.above.clone());
        for row in &self.rows {
            let missing = self.rows[0].len().saturating_sub(row.len());
            table.write_record(row.iter().chain(std::iter::repeat_n(&Vec::new(), missing)))?;
        }
        table.into_inner().map_err(|cause| cause.into_error())
    }
}

fn rows_in(bytes: impl Read, separator: u8) -> csv::Result<Vec<Vec<Vec<u8>>>> {
    let cells = |record: ByteRecord| record.iter().map(<[u8]>::to_vec).collect();
    reader(separator, bytes).into_byte_records().map(|record| record.map(cells)).collect()
}
