//! Tobii Pro Glasses 2 and 3: one JSON object to a line.

use scanpath_engine::data::Time;
use scanpath_engine::error::Result;
use serde_json::Value;

use super::sample::{GazeFile, Sample, Samples, Space, TimeBase, mean_pupil};
use super::scene_camera::{TOBII_GLASSES_2, TOBII_GLASSES_3};
use crate::formats::Tally;
use crate::formats::text::lines::{Lines, Text};

/// The name of the format of Glasses 2.
pub const TWO: &str = "Tobii Glasses 2";
pub const THREE: &str = "Tobii Glasses 3";
/// The event that stands for Glasses 2's `vts` lines.
const VIDEO_START: &str = "video start";

#[derive(Clone, Copy, PartialEq)]
pub enum GlassesVersion {
    Two,
    Three,
}

/// The model of Tobii Pro Glasses that wrote `text`, if one did.
pub fn glasses_version(text: &Text) -> Option<GlassesVersion> {
    let first: Value = serde_json::from_slice(text.first_lines().next()?).ok()?;
    let has = |keys: &[&str]| keys.iter().all(|key| first.get(key).is_some());
    [(GlassesVersion::Two, has(&["ts", "s"])), (GlassesVersion::Three, has(&["type", "timestamp"]))]
        .into_iter()
        .find(|(_, fits)| *fits)
        .map(|(version, _)| version)
}

pub fn open(text: Text, version: GlassesVersion) -> GazeFile {
    let glasses = Glasses { lines: text.into_lines(), version, pupils: [None; 2] };
    match version {
        GlassesVersion::Two => GazeFile {
            start_events: &[VIDEO_START],
            ..GazeFile::new(TWO, TimeBase::Tracker, Space::FRAME_FRACTIONS.of(TOBII_GLASSES_2), glasses)
        },
        GlassesVersion::Three => {
            GazeFile::new(THREE, TimeBase::Container, Space::FRAME_FRACTIONS.of(TOBII_GLASSES_3), glasses)
        }
    }
}

struct Glasses {
    lines: Lines,
    version: GlassesVersion,
    /// Glasses 2 gives each eye's pupil a line of its own, before the gaze of the same time.
    pupils: [Option<(Time, f64)>; 2],
}

fn pair(value: &Value) -> Option<[f64; 2]> {
    value[0].as_f64().zip(value[1].as_f64()).map(Into::into)
}

/// The values that are present, with spaces between them.
fn event_text<const N: usize>(parts: [&Value; N]) -> Vec<u8> {
    let text = |part: &Value| part.as_str().map_or_else(|| part.to_string(), str::to_owned);
    parts.into_iter().filter(|part| !part.is_null()).map(text).collect::<Vec<_>>().join(" ").into_bytes()
}

impl Glasses {
    fn two(&mut self, line: &Value, tally: &mut Tally) -> Option<Sample> {
        let micros = |key: &str| Some(Time::from_nanos(line[key].as_i64()?.checked_mul(1000)?));
        let time = micros("ts")?;
        let is_good = line["s"] == 0;
        if let Some(shown) = micros("vts").filter(|_| is_good) {
            tally.search(time.counted_from(shown), VIDEO_START.as_bytes());
        }
        if tally.is_seeking() && is_good {
            if line.get("sig").is_some() {
                tally.event(time, &event_text([&"syncport".into(), &line["dir"], &line["sig"]]));
            } else if line.get("ets").is_some() {
                tally.event(time, &event_text([&line["type"], &line["tag"]]));
            }
        }
        if let Some(size) = line["pd"].as_f64().filter(|_| is_good) {
            self.pupils[usize::from(line["eye"] == "right")] = Some((time, size));
        }
        let pupil =
            mean_pupil(self.pupils.map(|pupil| pupil.filter(|(at, _)| *at == time).map(|(_, size)| size)));
        Some(Sample { time, position: pair(line.get("gp")?).filter(|_| is_good), pupil })
    }

    fn three(line: &Value, tally: &mut Tally) -> Option<Sample> {
        let time = Time::from_seconds(line["timestamp"].as_f64()?)?;
        let data = &line["data"];
        match line["type"].as_str().filter(|_| tally.is_seeking()) {
            Some("syncport") => {
                tally.event(time, &event_text([&line["type"], &data["direction"], &data["value"]]));
            }
            Some("event") => tally.event(time, &event_text([data.get("tag").unwrap_or(data)])),
            _ => {}
        }
        let pupil = mean_pupil(["eyeleft", "eyeright"].map(|eye| data[eye]["pupildiameter"].as_f64()));
        (line["type"] == "gaze").then(|| Sample { time, position: pair(&data["gaze2d"]), pupil })
    }
}

impl Samples for Glasses {
    fn next(&mut self, tally: &mut Tally) -> Result<Option<Sample>> {
        while let Some(line) = self.lines.next_json(tally)? {
            let sample = match self.version {
                GlassesVersion::Two => self.two(&line, tally),
                GlassesVersion::Three => Self::three(&line, tally),
            };
            if sample.is_some() {
                return Ok(sample);
            }
        }
        Ok(None)
    }
}
