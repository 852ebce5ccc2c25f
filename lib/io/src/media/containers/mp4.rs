//! Finds the MP4 files whose stated duration misleads GStreamer's demuxer. It takes a track that is much
//! shorter for a preview and skips it, and it stops a track where its stamps pass that duration, though edits
//! may take frames from further on. With no duration it does neither.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;

const MOST_BOXES: usize = 10_000;

fn bytes_at<const N: usize>(file: &File, offset: u64) -> Option<[u8; N]> {
    let mut bytes = [0; N];
    file.read_exact_at(&mut bytes, offset).ok().map(|()| bytes)
}

/// The big-endian number in `field`, which has 4 bytes or 8.
fn number(file: &File, field: Range<u64>) -> Option<u64> {
    match field.end - field.start {
        4 => bytes_at(file, field.start).map(|bytes| u32::from_be_bytes(bytes).into()),
        _ => bytes_at(file, field.start).map(u64::from_be_bytes),
    }
}

/// The contents of the boxes in `within` that are called `name`.
fn boxes<'a>(
    file: &'a File,
    within: &Range<u64>,
    name: &'a [u8; 4],
) -> impl Iterator<Item = Range<u64>> + use<'a> {
    let mut next = within.start;
    let end = within.end;
    let all = std::iter::from_fn(move || {
        let start = Some(next).filter(|&start| start < end)?;
        let (header, size) = match number(file, start..start + 4)? {
            0 => (8, end - start),
            1 => (16, number(file, start + 8..start + 16)?),
            size => (8, size),
        };
        next = start.saturating_add(size);
        (size >= header).then_some((bytes_at::<4>(file, start + 4)?, start + header..next.min(end)))
    });
    all.take(MOST_BOXES).filter(move |(found, _)| found == name).map(|(_, content)| content)
}

/// The duration in seconds that an `mvhd` or `mdhd` box states, and the byte range of that field.
fn duration(file: &File, header: &Range<u64>) -> Option<(f64, Range<u64>)> {
    let width = if bytes_at(file, header.start)? == [1] { 8 } else { 4 };
    let scale = header.start + 4 + 2 * width;
    let field = scale + 4..scale + 4 + width;
    Some((number(file, field.clone())? as f64 / number(file, scale..scale + 4)? as f64, field))
}

/// The byte range of the movie's duration field, if that must be hidden from the demuxer.
pub fn misleading_duration(file: &File, length: u64) -> Option<Range<u64>> {
    let first = |within: &Range<u64>, name| boxes(file, within, name).next();
    let movie = first(&(0..length), b"moov").filter(|movie| first(movie, b"mvex").is_none())?;
    let (whole, field) = duration(file, &first(&movie, b"mvhd")?)?;
    let track = |track| {
        let media = first(&track, b"mdia")?;
        Some((
            bytes_at::<4>(file, first(&media, b"hdlr")?.start + 8)?,
            duration(file, &first(&media, b"mdhd")?)?.0,
        ))
    };
    let tracks = Vec::from_iter(boxes(file, &movie, b"trak").take(100).filter_map(track));
    // A short track beside a long one of its kind really is a preview.
    let longest =
        |kind: &[u8; 4]| tracks.iter().filter(|track| track.0 == *kind).map(|track| track.1).reduce(f64::max);
    let misleads = |seconds: f64| seconds < whole / 4.0 || seconds > whole + 0.1;
    [b"vide", b"soun"].into_iter().filter_map(longest).any(misleads).then_some(field)
}
