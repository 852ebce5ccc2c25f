//! The files in which trackers keep a time for each frame.

use std::fs::File;
use std::io::BufReader;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use scanpath_engine::clock::judge::{Judge, Rules, Verdict};
use scanpath_engine::data::Time;
use scanpath_engine::error::{Error, Result};
use scanpath_engine::notices;

use super::Tally;
use super::files::signature;
use super::neon::Records;
use super::text::lines::Text;
use super::text::times::SECOND;
use super::xdf::{self, XdfStream};

type Stamps = Box<dyn Iterator<Item = Result<Time>> + Send>;

/// Each frame's timestamp, with the verdict on whether it can be trusted.
pub struct JudgedStamps(Stamps, Judge<()>);

impl JudgedStamps {
    /// In an XDF file, `select` names the stream that has the stamps.
    pub fn open(path: &Path, select: Option<&str>) -> Result<Self> {
        Ok(Self(open(path, select)?, Judge::new(path.display(), Rules::FRAME_TIMES)))
    }

    /// The first frame's time. If its own timestamp is wrong, it is extrapolated from the first good one.
    pub fn origin(mut self) -> Result<Option<Time>> {
        let mut wrong = 0;
        while let Some((time, verdict)) = self.next().transpose()? {
            if verdict == Verdict::Kept {
                return Ok(Some(time - self.1.usual_step().unwrap_or_default().saturating_mul(wrong)));
            }
            wrong += 1;
        }
        Ok(None)
    }
}

impl Iterator for JudgedStamps {
    type Item = Result<(Time, Verdict)>;

    fn next(&mut self) -> Option<Self::Item> {
        let judged = self.1.next(|| Ok(self.0.next().transpose()?.map(|time| (time, ()))));
        judged.map(|judged| judged.map(|(time, (), verdict)| (time, verdict))).transpose()
    }
}

const COLUMNS: &[(&str, i64)] = &[
    ("timestampns", 1),
    ("timestampsseconds", SECOND),
    ("timestamps", SECOND),
    ("timestamp", SECOND),
    ("time", SECOND),
];

/// The file of frame times that belongs to `video`, if there is one beside it. The folder's
/// `world_timestamps` belongs only to `world.*`, or to the video that `is_main` in its recording.
pub fn beside(video: &Path, is_main: bool) -> Option<PathBuf> {
    let stem = video.file_stem()?.to_string_lossy();
    let own = [format!("{stem}.time"), format!("{stem}_timestamps.npy"), format!("{stem}_timestamps.csv")];
    // Pupil Cloud names its video after the recording.
    let is_world = stem.eq_ignore_ascii_case("world") || (is_main && !stem.starts_with("eye"));
    let shared = ["world_timestamps.csv", "world_timestamps.npy"].map(String::from);
    let shared = shared.into_iter().filter(|_| is_world);
    own.into_iter().chain(shared).map(|name| video.with_file_name(name)).find(|path| path.is_file())
}

fn from_calls(mut next: impl FnMut() -> Result<Option<Time>> + Send + 'static) -> Stamps {
    Box::new(std::iter::from_fn(move || next().transpose()))
}

/// The reader of NumPy's files takes exponential time over nested brackets, which no list's header has.
fn has_a_plain_header(path: &Path, signature: &[u8]) -> std::io::Result<bool> {
    let (start, length) = match *signature {
        [_, _, _, _, _, _, 1, _, low, high, ..] => (10, [low, high]),
        [_, _, _, _, _, _, _, _, low, high, 0, 0, ..] => (12, [low, high]),
        _ => return Ok(false),
    };
    let mut header = vec![0; u16::from_le_bytes(length).into()];
    File::open(path)?.read_exact_at(&mut header, start)?;
    Ok(header.iter().filter(|byte| b"([{".contains(byte)).count() <= 4)
}

/// The stream of an XDF file that has a sample for each frame.
fn frame_stream(path: &Path, select: Option<&str>) -> Result<XdfStream> {
    let streams = xdf::streams(path)?;
    if let Some(name) = select {
        return xdf::named(path, &streams, name).cloned();
    }
    let candidates: Vec<&XdfStream> = streams.iter().filter(|stream| stream.stamps_frames()).collect();
    let first = *candidates.first().ok_or_else(|| {
        Error::in_file(path, "no stream has `video`, `frame` or `camera` in its name or type")
    })?;
    if candidates.len() > 1 {
        let text = format!(
            "{}: the streams {} could each hold the frames' times; choose one with the video key `select`",
            path.display(),
            xdf::listed(candidates)
        );
        notices::doubt("stamps-assumed", text)?;
    }
    Ok(first.clone())
}

fn open(path: &Path, select: Option<&str>) -> Result<Stamps> {
    let unreadable = |cause| Error::in_file(path, cause);
    let owned = path.to_owned();
    if path.extension().is_some_and(|extension| extension == "time") {
        let mut records = Records::open(path)?;
        return Ok(from_calls(move || records.next_time()));
    }
    let signature = signature(path)?;
    if signature.starts_with(b"\x93NUMPY") {
        if !has_a_plain_header(path, &signature).map_err(unreadable)? {
            return Err(Error::in_file(path, "it is damaged, or holds more than a list of frame times"));
        }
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
        let mut reader = frame_stream(path, select)?.read(path)?;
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::testing::{folder_with, xdf_file};

    #[test]
    fn a_second_camera_does_not_take_the_folders_frame_times() {
        let folder = folder_with(&[("world_timestamps.csv", b"x"), ("side_timestamps.csv", b"x")]);
        let path = |name: &str| folder.path().join(name);
        assert_eq!(beside(&path("scene.mp4"), true), Some(path("world_timestamps.csv")));
        assert_eq!(beside(&path("world.mp4"), false), Some(path("world_timestamps.csv")));
        assert_eq!(beside(&path("side.mp4"), false), Some(path("side_timestamps.csv")));
        assert_eq!(beside(&path("room.mp4"), false), None);
    }

    #[test]
    fn a_numpy_header_of_nested_brackets_is_refused_at_once() {
        let file = [&b"\x93NUMPY\x01\x00\x46\x00{'a': "[..], &[b'['; 64]].concat();
        let folder = folder_with(&[("a.npy", &file)]);
        assert!(
            open(&folder.path().join("a.npy"), None)
                .is_err_and(|error| error.to_string().contains("damaged"))
        );
    }

    #[test]
    fn select_chooses_the_stream_that_stamps_the_frames() {
        let file = xdf_file(&[("Front", "Video", &["n"]), ("Room", "Video", &["n"])]);
        let folder = folder_with(&[("a.xdf", &file)]);
        let first = |select| open(&folder.path().join("a.xdf"), select)?.next().unwrap().map(Time::seconds);
        assert!(first(None).unwrap_err().to_string().contains("`select`"));
        assert_eq!(first(Some("room")).unwrap(), 2.0);
        assert!(first(Some("back")).unwrap_err().to_string().contains("`Front` (Video), `Room`"));
    }
}
