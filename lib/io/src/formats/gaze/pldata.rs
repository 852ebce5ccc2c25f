//! Pupil Core's native `gaze.pldata`, or the gaze that Pupil Player has recalibrated.

use std::path::{Path, PathBuf};

use rmpv::Value;
use scanpath_engine::data::Time;
use scanpath_engine::error::{Error, Result};
use scanpath_engine::notices;

use super::sample::{GazeFile, PUPIL_CONFIDENCE, Sample, Samples, Space, TimeBase, mean_pupil};
use crate::formats::Tally;
use crate::formats::pupil_core::{self, Mapper, Pldata, unpack};

/// What `select` calls the gaze that Pupil Capture wrote.
const RECORDED: &str = "recorded";

/// The file of the mapper that `select` names, or else of the only active one, or else `recorded` itself.
fn chosen(recorded: &Path, select: Option<&str>) -> Result<PathBuf> {
    let mappers = pupil_core::mappers(recorded);
    let is_meant =
        |mapper: &&Mapper| select.map_or(mapper.is_active, |name| mapper.name.eq_ignore_ascii_case(name));
    let fault = match (&Vec::from_iter(mappers.iter().filter(is_meant))[..], select) {
        ([], None | Some(RECORDED)) => return Ok(recorded.to_owned()),
        ([only], _) => {
            let text = format!(
                "{}: using the gaze that Pupil Player recalibrated as `{}`; `select: {RECORDED}` takes the first",
                recorded.display(),
                only.name
            );
            notices::note("recalibrated", text);
            return Ok(only.gaze.clone());
        }
        ([], Some(name)) => format!("it has no gaze mapper `{name}`"),
        _ => "Pupil Player has recalibrated it with several gaze mappers".to_owned(),
    };
    let names =
        Vec::from_iter(mappers.iter().map(|mapper| mapper.name.as_str()).chain([RECORDED])).join("`, `");
    Err(Error::in_file(recorded, format!("{fault}; give the gaze key `select` one of `{names}`")))
}

pub fn open(path: &Path, select: Option<&str>) -> Result<GazeFile> {
    let data = Pldata::open(&chosen(path, select)?)?;
    let file = GazeFile::new(pupil_core::FORMAT, TimeBase::Tracker, Space::PUPIL_CORE, data);
    Ok(GazeFile { used_keys: vec!["select"], ..file })
}

/// A gaze datum, as Pupil Capture stores and sends it.
pub fn sample(datum: &Value) -> Option<Sample> {
    let is_confident = datum["confidence"].as_f64().is_none_or(|confidence| confidence >= PUPIL_CONFIDENCE);
    // Each eye's datum is packed once more.
    let diameter = |eye: &Value| {
        eye.as_ext().and_then(|(_, bytes)| unpack(bytes)).as_ref().unwrap_or(eye)["diameter"].as_f64()
    };
    Some(Sample {
        time: Time::from_seconds(datum["timestamp"].as_f64()?)?,
        position: pupil_core::position(datum).filter(|_| is_confident),
        pupil: mean_pupil(datum["base_data"].as_array().into_iter().flatten().map(diameter)),
    })
}

impl Samples for Pldata {
    fn next(&mut self, tally: &mut Tally) -> Result<Option<Sample>> {
        Ok(self.next_datum("gaze", tally)?.and_then(|(_, datum)| sample(&datum)))
    }
}
