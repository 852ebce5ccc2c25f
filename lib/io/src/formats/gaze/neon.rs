//! Neon's native gaze: pairs of little-endian 32-bit floats in the scene camera's pixels.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{BufReader, Bytes, Read};
use std::path::{Path, PathBuf};

use scanpath_engine::error::{Error, Result};
use scanpath_engine::notices;

use super::sample::{GazeFile, Sample, Samples, Space, TimeBase};
use super::scene_camera::{INVISIBLE_OR_NEON, NEON_OR_INVISIBLE};
use crate::formats::Tally;
use crate::formats::neon::Records;

/// The positions and the times of each part, and a byte for each sample that is 0 if nobody wore the glasses.
struct Parts(VecDeque<(Records, Records, Option<Worn>)>);

type Worn = Bytes<BufReader<File>>;

fn worn_beside(gaze: &Path) -> Option<Worn> {
    let part = gaze.file_name()?.to_str()?.strip_prefix("gaze")?;
    Some(BufReader::new(File::open(gaze.with_file_name(format!("worn{part}"))).ok()?).bytes())
}

/// The `worn` files are read only with the whole folder.
pub fn open(files: Vec<PathBuf>, is_whole_folder: bool) -> Result<GazeFile> {
    let mut parts = VecDeque::new();
    for path in &files {
        let positions = Records::open(path)?;
        let times = Records::open(&path.with_extension("time"))?;
        if positions.left != times.left || positions.is_cut_short || times.is_cut_short {
            let path = path.display();
            let positions = positions.left;
            let times = times.left;
            notices::warn(
                "cut-short",
                format!(
                    "{path} or its .time file is cut short: \
                 there are {positions} whole positions and {times} times"
                ),
            );
        }
        parts.push_back((positions, times, worn_beside(path).filter(|_| is_whole_folder)));
    }
    if parts.iter().all(|(positions, times, _)| positions.left.min(times.left) == 0) {
        return Err(Error::in_file(&files[0], "it or its .time file is empty"));
    }
    let is_invisible = files[0].with_file_name("PI world v1 ps1.time").exists();
    let cameras = if is_invisible { INVISIBLE_OR_NEON } else { NEON_OR_INVISIBLE };
    Ok(GazeFile::new("Pupil Neon", TimeBase::Tracker, Space::FRAME_PIXELS.of(cameras), Parts(parts)))
}

impl Samples for Parts {
    fn next(&mut self, tally: &mut Tally) -> Result<Option<Sample>> {
        while let Some((positions, times, worn)) = self.0.front_mut() {
            match (positions.next_record()?, times.next_time()?) {
                (Some(bytes), Some(time)) => {
                    let position =
                        [0, 1].map(|axis| f64::from(f32::from_le_bytes(bytes.as_chunks().0[axis])));
                    let is_worn = !matches!(worn.as_mut().and_then(Iterator::next), Some(Ok(0)));
                    let position =
                        (is_worn && position.iter().all(|value| value.is_finite())).then_some(position);
                    return Ok(Some(Sample { time, position, pupil: None }));
                }
                (None, None) => drop(self.0.pop_front()),
                _ => tally.add("incomplete-sample", "gaze samples that lack a time or a position"),
            }
        }
        Ok(None)
    }
}
