//! The files in which trackers keep a time for each frame, and their events.

use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use super::gaze::{SECOND, signature};
use super::lines::Text;
use super::neon::Records;
use super::{Tally, xdf};
use crate::data::Time;
use crate::error::{Error, Result};

pub type Stamps = Box<dyn Iterator<Item = Result<Time>> + Send>;

const COLUMNS: &[(&str, i64)] = &[
    ("timestampns", 1),
    ("timestampsseconds", SECOND),
    ("timestamps", SECOND),
    ("timestamp", SECOND),
    ("time", SECOND),
];

/// The file of frame times that belongs to `video`, if there is one beside it.
pub fn beside(video: &Path) -> Option<PathBuf> {
    let stem = video.file_stem()?.to_string_lossy();
    let own = [format!("{stem}.time"), format!("{stem}_timestamps.npy"), format!("{stem}_timestamps.csv")];
    // Pupil Cloud names its video after the recording.
    let shared = ["world_timestamps.csv", "world_timestamps.npy"]
        .map(String::from)
        .into_iter()
        .filter(|_| !stem.starts_with("eye"));
    own.into_iter().chain(shared).map(|name| video.with_file_name(name)).find(|path| path.is_file())
}

fn from_calls(mut next: impl FnMut() -> Result<Option<Time>> + Send + 'static) -> Stamps {
    Box::new(std::iter::from_fn(move || next().transpose()))
}

pub fn open(path: &Path) -> Result<Stamps> {
    let (unreadable, owned) = (|cause| Error::in_file(path, cause), path.to_owned());
    if path.extension().is_some_and(|extension| extension == "time") {
        let mut records = Records::open(path)?;
        return Ok(from_calls(move || records.next_time()));
    }
    let signature = signature(path)?;
    if signature.starts_with(b"\x93NUMPY") {
        let array =
            npyz::NpyFile::new(BufReader::new(File::open(path).map_err(unreadable)?)).map_err(unreadable)?;
        let seconds = array
            .data::<f64>()
            .map_err(|_| Error::in_file(path, "frame times must be seconds, as 64-bit floats"))?;
        let time = move |value: std::io::Result<f64>| {
            value
                .ok()
                .and_then(Time::from_seconds)
                .ok_or_else(|| Error::in_file(&owned, "it is damaged or cut short"))
        };
        return Ok(Box::new(seconds.map(time)));
    }
    if signature.starts_with(b"XDF:") {
        let stream = xdf::streams(path)?.into_iter().find(xdf::Stream::stamps_frames);
        let mut reader = stream
            .ok_or_else(|| {
                Error::in_file(path, "no stream has `video`, `frame` or `camera` in its name or type")
            })?
            .read(path)?;
        return Ok(from_calls(move || reader.next_time()));
    }
    let text = Text::open(path)?;
    let found = text.headers().find_map(|header| Some((header.find_with_unit(COLUMNS)?, header)));
    let ((column, unit), header) = found.ok_or_else(|| {
        Error::in_file(path, "frame times need a column `timestamp [ns]`, or `time` in seconds")
    })?;
    let mut table = text.into_table(header)?;
    Ok(from_calls(move || match table.next_row(&mut Tally::default())? {
        true => table.time(column, unit)?.map(Some).ok_or_else(|| table.fault("this frame has no time")),
        false => Ok(None),
    }))
}

/// Searches the events that Pupil's software keeps in files of their own beside `gaze`.
pub fn events_beside(gaze: &Path, tally: &mut Tally) -> Result<()> {
    let file = |name: &str| {
        Some(if gaze.is_dir() { gaze.join(name) } else { gaze.with_file_name(name) })
            .filter(|path| path.is_file())
    };
    if let Some((names, times)) = file("event.txt").zip(file("event.time")).filter(|_| tally.is_seeking()) {
        let (mut names, mut times) = (Text::open(&names)?.into_lines(), Records::open(&times)?);
        while names.advance()?
            && let Some(time) = times.next_time()?
        {
            tally.event(time, names.line());
        }
    }
    for path in ["events.csv", "annotations.csv"].into_iter().filter_map(file) {
        let text = Text::open(&path)?;
        let found = text.headers().find_map(|header| {
            Some((header.find_with_unit(COLUMNS)?, header.find(&["name", "label"])?, header))
        });
        let Some(((column, unit), name, header)) = found else { continue };
        let mut table = text.into_table(header)?;
        while tally.is_seeking() && table.next_row(tally)? {
            table.time(column, unit)?.inspect(|&time| tally.event(time, table.cell(name)));
        }
    }
    Ok(())
}
