//! Neon's native gaze: pairs of little-endian 32-bit floats in the scene camera's pixels.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::time::Duration;

use scanpath_engine::error::{Error, Result};
use scanpath_engine::notices;

use super::companion::{Companion, WithPupils};
use super::sample::{GazeFile, Sample, Samples, Space, TimeBase};
use super::scene_camera::{INVISIBLE_OR_NEON, NEON_OR_INVISIBLE};
use crate::formats::Tally;
use crate::formats::files::folder_of;
use crate::formats::neon::{self, Records};

/// How far a `worn` flag's time may be from that of a sample that it holds for.
const WORN_REACH: Duration = Duration::from_secs(1);

struct Parts {
    /// The positions and the times of each part.
    parts: VecDeque<(Records, Records)>,
    /// It has no value where nobody wore the glasses.
    worn: Option<Companion>,
}

/// With `is_alone`, no other sensor's files are read.
pub fn open(files: Vec<PathBuf>, is_alone: bool) -> Result<GazeFile> {
    if let Some(sensor) = neon::stream_of(&files[0]).filter(|sensor| !sensor.starts_with("gaze")) {
        return Err(Error::in_file(&files[0], format!("it holds the sensor `{sensor}`, and no gaze")));
    }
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
        parts.push_back((positions, times));
    }
    if parts.iter().all(|(positions, times)| positions.left.min(times.left) == 0) {
        return Err(Error::in_file(&files[0], "it or its .time file is empty"));
    }
    let format = neon::model_of(&files[0]);
    let cameras = if format == neon::INVISIBLE { INVISIBLE_OR_NEON } else { NEON_OR_INVISIBLE };
    let beside = |sensor| neon::parts(folder_of(&files[0]), sensor).ok().filter(|_| !is_alone);
    let has_full_rate = files[0].ends_with(neon::WHOLE_GAZE);
    let worn = beside("worn_200hz").filter(|_| has_full_rate).or_else(|| beside("worn"));
    let worn = worn.map(|mut parts| {
        parts.retain(|part| neon::times_of(part).is_file());
        parts
    });
    let worn = worn.filter(|parts| !parts.is_empty()).map(|parts| Companion::of_sensor(parts, "worn"));
    let pupils = beside("eye_state").map(|parts| Companion::of_sensor(parts, "pupil_diameter"));
    let samples = Box::new(Parts { parts, worn: worn.transpose()? });
    let samples = WithPupils { samples, eyes: [pupils.transpose()?, None] };
    Ok(GazeFile::new(format, TimeBase::Tracker, Space::FRAME_PIXELS.of(cameras), samples))
}

impl Samples for Parts {
    fn next(&mut self, tally: &mut Tally) -> Result<Option<Sample>> {
        while let Some((positions, times)) = self.parts.front_mut() {
            match (positions.next_record()?, times.next_time()?) {
                (Some(bytes), Some(time)) => {
                    let position =
                        [0, 1].map(|axis| f64::from(f32::from_le_bytes(bytes.as_chunks().0[axis])));
                    let flag = self.worn.as_mut().map_or(Ok(None), |worn| worn.at(time, WORN_REACH))?;
                    let is_worn = flag != Some(None);
                    let position =
                        (is_worn && position.iter().all(|value| value.is_finite())).then_some(position);
                    return Ok(Some(Sample { time, position, pupil: None }));
                }
                (None, None) => drop(self.parts.pop_front()),
                _ => tally.add("incomplete-sample", "gaze samples that lack a time or a position"),
            }
        }
        Ok(None)
    }
}
