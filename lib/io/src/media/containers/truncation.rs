//! Tells from its outermost structure that a file has been cut short, which some demuxers do not say.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

const TRANSPORT_PACKET: u64 = 188;

/// Whether the file ends inside an MP4 box, a RIFF chunk or a transport stream's packet.
pub fn ends_early(path: &Path) -> io::Result<bool> {
    let file = File::open(path)?;
    let length = file.metadata()?.len();
    let read = |offset| {
        let mut header = [0; 16];
        file.read_at(&mut header, offset).map(|_| header)
    };
    let first = read(0)?;
    if first[0] == b'G' && read(TRANSPORT_PACKET)?[0] == b'G' && read(2 * TRANSPORT_PACKET)?[0] == b'G' {
        return Ok(!length.is_multiple_of(TRANSPORT_PACKET));
    }
    let mut offset = 0;
    while offset < length {
        let header = read(offset)?;
        let words: &[[u8; 4]] = header.as_chunks().0;
        let size = if words[0] == *b"RIFF" {
            // A writer that could not go back leaves the largest size, or 0.
            Some(u32::from_le_bytes(words[1]))
                .filter(|size| (1..i32::MAX as u32 - 4096).contains(size))
                .map(|size| u64::from(size) + 8)
        } else if first[4..8] == *b"ftyp" && words[1].iter().all(u8::is_ascii_alphanumeric) {
            match u32::from_be_bytes(words[0]) {
                1 => Some(u64::from_be_bytes(header.as_chunks().0[1])),
                size => Some(size.into()),
            }
        } else {
            None
        };
        let Some(size @ 8..) = size else { return Ok(false) };
        offset = offset.saturating_add(size);
    }
    Ok(offset > length)
}
