//! The folder that a Pupil Neon writes: `SENSOR psN.EXT` for part N, each with a `.time` file of
//! little-endian 64-bit nanoseconds.

mod sensor;

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use scanpath_engine::data::Time;
use scanpath_engine::error::{Error, Result};

use super::Tally;
use super::files::{files_in, lower_name};
use super::text::lines::Text;

pub use sensor::{Field, Sensor, fields_in, times_of};

/// The gaze of all parts, which Pupil Cloud works out again at the full rate.
pub const WHOLE_GAZE: &str = "gaze_200hz.raw";

const SENSORS: [&str; 9] =
    ["gaze", "gaze_left", "gaze_right", "worn", "eye_state", "fixations", "blinks", "imu", "extimu"];

/// The stream that `file` is a part of, and the number of the part.
fn part_of(file: &Path) -> Option<(&'static str, u32)> {
    let name = file.file_name()?.to_str()?.to_lowercase();
    if name == WHOLE_GAZE {
        return Some(("gaze", 0));
    } else if name == "worn_200hz.raw" {
        return Some(("worn_200hz", 0));
    }
    let (stem, extension) = name.rsplit_once('.')?;
    let (sensor, number) = stem.rsplit_once(" ps")?;
    let stream = match (sensor, extension) {
        (_, "raw") => SENSORS.into_iter().find(|known| *known == sensor)?,
        (camera, "mp4") if camera.starts_with("neon scene camera") || camera.starts_with("pi world") => {
            "video"
        }
        _ => return None,
    };
    Some((stream, number.parse().ok()?))
}

pub fn stream_of(file: &Path) -> Option<&'static str> {
    Some(part_of(file)?.0)
}

/// The name of the model whose recording holds `file`.
pub fn model_of(file: &Path) -> &'static str {
    if file.with_file_name("PI world v1 ps1.time").exists() { INVISIBLE } else { "Pupil Neon" }
}

pub const INVISIBLE: &str = "Pupil Invisible";

/// The files of `stream` in `folder`, in the order of recording. There is at least one.
pub fn parts(folder: &Path, stream: &str) -> Result<Vec<PathBuf>> {
    let mut parts = files_in(folder)?;
    parts.retain(|file| stream_of(file) == Some(stream));
    parts.sort_by_key(|file| part_of(file));
    if parts.first().is_some_and(|first| lower_name(first) == WHOLE_GAZE) {
        if parts[0].with_extension("time").is_file() {
            parts.truncate(1);
        } else if parts.len() > 1 {
            parts.remove(0);
        }
    }
    if parts.is_empty() {
        return Err(Error::in_file(
            folder,
            format!("this is a folder, and it holds no Neon {stream}; name a file"),
        ));
    }
    Ok(parts)
}

/// Gives `tally` the events in `event.txt`, whose times are in the `.time` file beside it.
pub fn read_events(names: &Path, tally: &mut Tally) -> Result<()> {
    let mut times = Records::open(&names.with_extension("time"))?;
    let mut names = Text::open(names)?.into_lines();
    loop {
        match (names.advance()?, times.next_time()?) {
            (true, Some(time)) => tally.event(time, names.line()),
            (true, None) if names.line().is_empty() => {}
            (true, None) => tally.add("no-time", "events with no time"),
            (false, Some(_)) => tally.add("incomplete-sample", "events with no name"),
            (false, None) => return Ok(()),
        }
    }
}

/// A file of 8-byte records.
pub struct Records {
    path: PathBuf,
    file: BufReader<File>,
    /// How many whole records are still to be read.
    pub left: u64,
    /// Whether the file ends inside a record.
    pub is_cut_short: bool,
}

impl Records {
    pub fn open(path: &Path) -> Result<Self> {
        let opened = File::open(path).and_then(|file| Ok((file.metadata()?.len(), file)));
        let (bytes, file) = opened.map_err(|cause| Error::in_file(path, cause))?;
        Ok(Self {
            path: path.to_owned(),
            file: BufReader::new(file),
            left: bytes / 8,
            is_cut_short: bytes % 8 != 0,
        })
    }

    pub fn next_record(&mut self) -> Result<Option<[u8; 8]>> {
        let Some(left) = self.left.checked_sub(1) else { return Ok(None) };
        self.left = left;
        let mut record = [0; 8];
        self.file.read_exact(&mut record).map_err(|cause| Error::in_file(&self.path, cause))?;
        Ok(Some(record))
    }

    pub fn next_time(&mut self) -> Result<Option<Time>> {
        Ok(self.next_record()?.map(|bytes| Time::from_nanos(i64::from_le_bytes(bytes))))
    }
}
