//! XDF's framing: each chunk is a length, a tag and, for most tags, the id of a stream.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek};
use std::path::{Path, PathBuf};

use scanpath_engine::error::{Error, Result};
use scanpath_engine::notices;

pub const STREAM_HEADER: u16 = 2;
pub const SAMPLES: u16 = 3;
pub const CLOCK_OFFSET: u16 = 4;
const MAX_CHUNK_BYTES: u64 = 256 << 20;

pub fn take<const N: usize>(bytes: &mut impl Read) -> Option<[u8; N]> {
    let mut taken = [0; N];
    bytes.read_exact(&mut taken).ok().map(|()| taken)
}

/// A number that says first how many bytes it has.
pub fn length(bytes: &mut impl Read) -> Option<u64> {
    match take(bytes)? {
        [1] => take(bytes).map(u8::from_le_bytes).map(u64::from),
        [4] => take(bytes).map(u32::from_le_bytes).map(u64::from),
        [8] => take(bytes).map(u64::from_le_bytes),
        _ => None,
    }
}

pub struct Chunks {
    path: PathBuf,
    file: BufReader<File>,
    size: u64,
    body: Vec<u8>,
}

impl Chunks {
    pub fn open(path: &Path) -> Result<Self> {
        let opened = File::open(path).and_then(|file| Ok((file.metadata()?.len(), BufReader::new(file))));
        let (size, mut file) = opened.map_err(|cause| Error::in_file(path, cause))?;
        if take(&mut file) != Some(*b"XDF:") {
            return Err(Error::in_file(path, "not an XDF file"));
        }
        Ok(Self { path: path.to_owned(), file, size, body: Vec::new() })
    }

    /// The tag, stream and body of the next chunk of a stream that is `wanted`.
    pub fn next_chunk(&mut self, wanted: impl Fn(u16, u32) -> bool) -> Result<Option<(u16, u32, &[u8])>> {
        let found = self.find(wanted).map_err(|cause| Error::in_file(&self.path, cause))?;
        Ok(found.map(|(tag, stream)| (tag, stream, &self.body[..])))
    }

    fn find(&mut self, wanted: impl Fn(u16, u32) -> bool) -> io::Result<Option<(u16, u32)>> {
        loop {
            let start = self.file.stream_position()?;
            if start >= self.size {
                return Ok(None);
            }
            let length = length(&mut self.file);
            let left = self.size - self.file.stream_position()?;
            if length.is_some_and(|length| (MAX_CHUNK_BYTES + 1..=left).contains(&length)) {
                return Err(io::Error::other(format!(
                    "the chunk at byte {start} is damaged, or over the limit of 256 MiB"
                )));
            }
            let Some((length, tag)) =
                length.filter(|length| (2..=left).contains(length)).zip(take(&mut self.file))
            else {
                notices::warn(
                    "cut-short",
                    format!(
                        "{}: the file is cut short or damaged at byte {start}; what comes before is used",
                        self.path.display()
                    ),
                );
                self.size = start;
                return Ok(None);
            };
            let tag = u16::from_le_bytes(tag);
            let stream = ((STREAM_HEADER..=CLOCK_OFFSET).contains(&tag) && length >= 6)
                .then(|| take(&mut self.file))
                .flatten()
                .map(u32::from_le_bytes);
            let rest = length - if stream.is_some() { 6 } else { 2 };
            if let Some(stream) = stream.filter(|&stream| wanted(tag, stream)) {
                self.body.resize(rest as usize, 0);
                return self.file.read_exact(&mut self.body).map(|()| Some((tag, stream)));
            }
            self.file.seek_relative(rest as i64)?;
        }
    }
}
