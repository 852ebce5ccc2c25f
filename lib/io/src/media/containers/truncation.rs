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

#[test]
fn a_file_ends_early_if_its_last_box_chunk_or_packet_does() {
    let mp4 = [&b"\0\0\0\x0cftypisom\0\0\0\x10mdat"[..], &[7; 8]].concat();
    let riff = [&b"RIFF\x0c\0\0\0AVI "[..], &[7; 8]].concat();
    let transport = [b'G'; 3 * TRANSPORT_PACKET as usize].to_vec();
    for (whole, can_tell) in [(mp4, true), (riff, true), (transport, true), (vec![7; 600], false)] {
        let folder =
            crate::formats::testing::folder_with(&[("whole", &whole), ("cut", &whole[..whole.len() - 3])]);
        let verdicts = ["whole", "cut"].map(|name| ends_early(&folder.path().join(name)).unwrap());
        assert_eq!(verdicts, [false, can_tell], "{:?}", &whole[..8]);
    }
}
