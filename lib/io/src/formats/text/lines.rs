//! Text files: what they begin with, and their lines.

use std::fs::File;
use std::io::{BufRead, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;
use scanpath_engine::error::{Error, Result};

use crate::formats::{Tally, foreign};

/// How much of a file is looked at to recognise its format.
const HEAD_BYTES: u64 = 256 << 10;
pub const MAX_LINE_BYTES: usize = 1 << 20;
/// For the formats that are read whole.
const MAX_WHOLE_BYTES: u64 = 256 << 20;
pub const NOT_UTF8: &str = "its text is not UTF-8, so its letters would be misread; save it as UTF-8";

/// A text file, gzipped or not, whose start has been read so that its format can be told.
pub struct Text {
    pub path: PathBuf,
    pub head: Vec<u8>,
    rest: Box<dyn Read + Send>,
}

/// A gzip file that is cut short ends, with a warning, where its data does.
struct UntilCut<R>(R, Option<PathBuf>);

impl<R: Read> Read for UntilCut<R> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        match self.0.read(buffer) {
            Err(cause) if cause.kind() == std::io::ErrorKind::UnexpectedEof => {
                if let Some(path) = self.1.take() {
                    scanpath_engine::notices::warn(
                        "cut-short",
                        format!("{}: the file is cut short; what it holds is used", path.display()),
                    );
                }
                Ok(0)
            }
            other => other,
        }
    }
}

impl Text {
    pub fn open(path: &Path) -> Result<Self> {
        let unreadable = |cause| Error::in_file(path, cause);
        let mut file = BufReader::with_capacity(64 << 10, File::open(path).map_err(unreadable)?);
        let bytes: Box<dyn Read + Send> = match file.fill_buf().map_err(unreadable)? {
            [0x1f, 0x8b, ..] => Box::new(UntilCut(MultiGzDecoder::new(file), Some(path.to_owned()))),
            _ => Box::new(file),
        };
        let mut rest = DecodeReaderBytesBuilder::new().strip_bom(true).utf8_passthru(true).build(bytes);
        let mut head = Vec::new();
        (&mut rest).take(HEAD_BYTES).read_to_end(&mut head).map_err(unreadable)?;
        if head.trim_ascii().is_empty() {
            return Err(Error::in_file(path, "the file is empty"));
        }
        foreign::refuse(path, &head)?;
        if head[..head.len().min(512)].contains(&0) {
            return Err(Error::in_file(path, "this is not a text file; export its samples as CSV"));
        }
        Ok(Self { path: path.to_owned(), head, rest: Box::new(rest) })
    }

    pub fn first_lines(&self) -> impl Iterator<Item = &[u8]> {
        self.head.split(|byte| b"\r\n".contains(byte)).map(<[u8]>::trim_ascii).filter(|line| !line.is_empty())
    }

    /// All of it but the first `skipped` bytes.
    pub fn into_bytes(mut self, skipped: usize) -> Box<dyn Read + Send> {
        self.head.drain(..skipped);
        Box::new(Cursor::new(self.head).chain(self.rest))
    }

    pub fn into_string(self) -> Result<String> {
        let path = self.path.clone();
        let mut bytes = Vec::new();
        let read = self.into_bytes(0).take(MAX_WHOLE_BYTES + 1).read_to_end(&mut bytes);
        if read.map_err(|cause| Error::in_file(&path, cause))? as u64 > MAX_WHOLE_BYTES {
            return Err(Error::in_file(
                &path,
                format!("it is over the limit of {} MiB", MAX_WHOLE_BYTES >> 20),
            ));
        }
        String::from_utf8(bytes).map_err(|fault| {
            let before = &fault.as_bytes()[..fault.utf8_error().valid_up_to()];
            let line = before.split(|&byte| byte == b'\n').count();
            Error::input(format!("{}:{line}: {NOT_UTF8}", path.display()))
        })
    }

    pub fn into_lines(self) -> Lines {
        let ending = if self.head.contains(&b'\n') { b'\n' } else { b'\r' };
        Lines {
            path: self.path.clone(),
            bytes: BufReader::with_capacity(64 << 10, self.into_bytes(0)),
            ending,
            line: Vec::new(),
            number: 0,
        }
    }
}

pub struct Lines {
    pub path: PathBuf,
    bytes: BufReader<Box<dyn Read + Send>>,
    ending: u8,
    line: Vec<u8>,
    number: u64,
}

impl Lines {
    /// Moves to the next line, and says whether there is one.
    pub fn advance(&mut self) -> Result<bool> {
        self.line.clear();
        self.number += 1;
        let read = (&mut self.bytes).take(MAX_LINE_BYTES as u64 + 1).read_until(self.ending, &mut self.line);
        match read.map_err(|cause| self.fault(cause))? {
            length if length > MAX_LINE_BYTES => {
                Err(self.fault("the line is longer than the limit of 1 MiB"))
            }
            length => Ok(length > 0),
        }
    }

    /// The next line that is not empty, as JSON.
    pub fn next_json(&mut self, tally: &mut Tally) -> Result<Option<serde_json::Value>> {
        while self.advance()? {
            match serde_json::from_slice(self.line()) {
                Ok(value) => return Ok(Some(value)),
                Err(_) if self.line().is_empty() => {}
                Err(_) if self.is_unfinished() => {
                    tally.add("cut-row", "rows cut short at the end of the file")
                }
                Err(_) => return Err(self.fault("the line is not JSON")),
            }
        }
        Ok(None)
    }

    pub fn line(&self) -> &[u8] {
        self.line.trim_ascii_end()
    }

    pub fn text(&self) -> Result<&str> {
        str::from_utf8(self.line()).map_err(|_| self.fault(NOT_UTF8))
    }

    /// Whether the file ends in this line, with no line break.
    pub fn is_unfinished(&self) -> bool {
        self.line.last() != Some(&self.ending)
    }

    pub fn fault(&self, message: impl std::fmt::Display) -> Error {
        Error::input(format!("{}:{}: {message}", self.path.display(), self.number))
    }
}
