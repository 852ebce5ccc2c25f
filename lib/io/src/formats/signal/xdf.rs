//! A numeric stream of an XDF file.

use std::path::Path;

use scanpath_engine::error::{Error, Result};
use scanpath_engine::notices;

use super::file::{Row, Selection, SignalFile, SignalSettings};
use crate::formats::Tally;
use crate::formats::gaze::{self, Samples, TimeBase};
use crate::formats::xdf::{self, MAX_STORED_CHANNELS, Reader, XdfStream};

/// Streams of gaze, markers and frame times are candidates only if no other stream is numeric.
fn only_numeric<'a>(path: &Path, streams: &'a [XdfStream]) -> Result<&'a XdfStream> {
    let (others, signals): (Vec<_>, Vec<_>) =
        streams.iter().filter(|stream| !stream.is_text()).partition(|stream| {
            stream.holds_markers() || stream.stamps_frames() || gaze::holds_gaze(stream, &Default::default())
        });
    let fault = match if signals.is_empty() { &others[..] } else { &signals[..] } {
        [only] => return Ok(only),
        [] => "it has no numeric stream",
        _ => "it has more than one numeric stream, so choose one with `select`",
    };
    Err(Error::in_file(path, format!("{fault}; its streams are {}", xdf::listed(streams))))
}

pub fn open(path: &Path, layout: &SignalSettings) -> Result<SignalFile> {
    let streams = xdf::streams(path)?;
    let stream = match &layout.select {
        Some(name) => xdf::named(path, &streams, name)?,
        None => only_numeric(path, &streams)?,
    };
    let selection = selection(path, stream, layout)?;
    let channels = selection.names.clone();
    let rows = Box::new(Rows { reader: stream.read(path)?, selection });
    Ok(SignalFile { format: "XDF", clock: TimeBase::Tracker, channels, rows })
}

/// The channels of `stream` that `layout` asks for. `path` is its file or its address.
pub fn selection(path: &Path, stream: &XdfStream, layout: &SignalSettings) -> Result<Selection> {
    let name = &stream.name;
    let count = stream.channel_count;
    if stream.is_text() {
        return Err(Error::in_file(path, format!("the stream `{name}` holds text; read it with `events`")));
    } else if !(1..=MAX_STORED_CHANNELS).contains(&count) {
        let fault =
            format!("the stream `{name}` has {count} channels; the limit is 1 to {MAX_STORED_CHANNELS}");
        return Err(Error::in_file(path, fault));
    }
    if ![0, count].contains(&stream.described) {
        let text = format!(
            "{}: the stream `{name}` describes {} channels but has {count}, so they are numbered",
            path.display(),
            stream.described
        );
        notices::warn("damaged", text);
    }
    Selection::new(path, &stream.labels(), layout)
}

struct Rows {
    reader: Reader,
    selection: Selection,
}

impl Samples<Row> for Rows {
    fn next(&mut self, _: &mut Tally) -> Result<Option<Row>> {
        Ok(self.reader.next_time()?.map(|time| self.selection.row(time, &self.reader.values)))
    }
}
