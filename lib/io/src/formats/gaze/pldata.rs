//! Pupil Core's native `gaze.pldata`: MessagePack pairs of a topic and a packed datum.

use std::fs::File;
use std::io::{BufRead, BufReader, ErrorKind, Read};
use std::path::{Path, PathBuf};

use rmpv::Value;
use rmpv::decode::read_value_with_max_depth;
use scanpath_engine::data::Time;
use scanpath_engine::error::{Error, Result};

use super::sample::{GazeFile, PUPIL_CONFIDENCE, Sample, Samples, Space, TimeBase, mean_pupil};
use crate::formats::Tally;

const MAX_RECORD_BYTES: u64 = 1 << 20;
const MAX_DEPTH: usize = 32;

struct Pldata {
    path: PathBuf,
    file: BufReader<File>,
}

pub fn open(path: &Path) -> Result<GazeFile> {
    let file = BufReader::new(File::open(path).map_err(|cause| Error::in_file(path, cause))?);
    Ok(GazeFile::new(
        "Pupil Core",
        TimeBase::Tracker,
        Space::PUPIL_CORE,
        Pldata { path: path.to_owned(), file },
    ))
}

/// One MessagePack value.
pub fn unpack(mut bytes: &[u8]) -> Option<Value> {
    read_value_with_max_depth(&mut bytes, MAX_DEPTH).ok()
}

/// A gaze datum, as Pupil Capture stores and sends it.
pub fn sample(datum: &Value) -> Option<Sample> {
    let position = datum["norm_pos"][0]
        .as_f64()
        .zip(datum["norm_pos"][1].as_f64())
        .filter(|(x, y)| x.is_finite() && y.is_finite());
    let is_confident = datum["confidence"].as_f64().is_none_or(|confidence| confidence >= PUPIL_CONFIDENCE);
    // Each eye's datum is packed once more.
    let diameter = |eye: &Value| {
        eye.as_ext().and_then(|(_, bytes)| unpack(bytes)).as_ref().unwrap_or(eye)["diameter"].as_f64()
    };
    Some(Sample {
        time: Time::from_seconds(datum["timestamp"].as_f64()?)?,
        position: position.filter(|_| is_confident).map(Into::into),
        pupil: mean_pupil(datum["base_data"].as_array().into_iter().flatten().map(diameter)),
    })
}

impl Samples for Pldata {
    fn next(&mut self, tally: &mut Tally) -> Result<Option<Sample>> {
        let at_end = |file: &mut BufReader<File>| file.fill_buf().is_ok_and(<[u8]>::is_empty);
        while !at_end(&mut self.file) {
            let record =
                match read_value_with_max_depth(&mut (&mut self.file).take(MAX_RECORD_BYTES), MAX_DEPTH) {
                    Err(cause) if cause.kind() == ErrorKind::UnexpectedEof && at_end(&mut self.file) => {
                        tally.add("cut-row", "records cut short at the end of the file");
                        break;
                    }
                    record => record.map_err(|cause| {
                        Error::in_file(
                            &self.path,
                            format!(
                                "a record is damaged, or over the limits of 1 MiB and 32 levels: {cause}"
                            ),
                        )
                    })?,
                };
            if record[0].as_str().is_none_or(|topic| topic.starts_with("gaze")) {
                let read = record[1].as_slice().and_then(unpack).as_ref().and_then(sample);
                return read
                    .map(Some)
                    .ok_or_else(|| Error::in_file(&self.path, "a record is damaged: it has no time"));
            }
        }
        Ok(None)
    }
}
