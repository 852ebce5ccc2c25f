//! Tobii Pro Glasses 2 and 3: one JSON object to a line.

use serde_json::Value;

use super::{Clock, GazeFile, Sample, Samples, Space, mean_pupil};
use crate::data::Time;
use crate::error::Result;
use crate::formats::Tally;
use crate::formats::lines::{Lines, Text};

/// The event that stands for Glasses 2's `vts` lines.
const VIDEO_START: &str = "video start";

#[derive(Clone, Copy, PartialEq)]
pub enum Version {
    Two,
    Three,
}

pub fn recognise(text: &Text) -> Option<Version> {
    let first: Value = serde_json::from_slice(text.first_lines().next()?).ok()?;
    let has = |keys: &[&str]| keys.iter().all(|key| first.get(key).is_some());
    [(Version::Two, has(&["ts", "s"])), (Version::Three, has(&["type", "timestamp"]))]
        .into_iter()
        .find(|(_, fits)| *fits)
        .map(|(version, _)| version)
}

pub fn open(text: Text, version: Version) -> GazeFile {
    let glasses = Glasses { lines: text.into_lines(), version, pupils: [None; 2] };
    match version {
        Version::Two => GazeFile {
            start_events: &[VIDEO_START],
            ..GazeFile::new("Tobii Glasses 2", Clock::Tracker, Space::FRAME_FRACTIONS, glasses)
        },
        Version::Three => GazeFile::new("Tobii Glasses 3", Clock::Recording, Space::FRAME_FRACTIONS, glasses),
    }
}

struct Glasses {
    lines: Lines,
    version: Version,
    /// Glasses 2 gives each eye's pupil a line of its own, before the gaze of the same time.
    pupils: [Option<(Time, f64)>; 2],
}

fn pair(value: &Value) -> Option<[f64; 2]> {
    value[0].as_f64().zip(value[1].as_f64()).map(Into::into)
}

impl Glasses {
    fn two(&mut self, line: &Value, tally: &mut Tally) -> Option<Sample> {
        let micros = |key: &str| Some(Time::from_nanos(line[key].as_i64()?.checked_mul(1000)?));
        let (time, is_good) = (micros("ts")?, line["s"] == 0);
        if let Some(shown) = micros("vts").filter(|_| is_good) {
            tally.event(time.counted_from(shown), VIDEO_START.as_bytes());
        }
        if let Some(size) = line["pd"].as_f64().filter(|_| is_good) {
            self.pupils[usize::from(line["eye"] == "right")] = Some((time, size));
        }
        let pupil =
            mean_pupil(self.pupils.map(|pupil| pupil.filter(|(at, _)| *at == time).map(|(_, size)| size)));
        Some(Sample { time, position: pair(line.get("gp")?).filter(|_| is_good), pupil })
    }

    fn three(line: &Value) -> Option<Sample> {
        let (time, data) = (Time::from_seconds(line["timestamp"].as_f64()?)?, &line["data"]);
        let pupil = mean_pupil(["eyeleft", "eyeright"].map(|eye| data[eye]["pupildiameter"].as_f64()));
        (line["type"] == "gaze").then(|| Sample { time, position: pair(&data["gaze2d"]), pupil })
    }
}

impl Samples for Glasses {
    fn next(&mut self, tally: &mut Tally) -> Result<Option<Sample>> {
        while self.lines.advance()? {
            let sample = match serde_json::from_slice::<Value>(self.lines.line()) {
                Ok(line) if self.version == Version::Two => self.two(&line, tally),
                Ok(line) => Self::three(&line),
                Err(_) if self.lines.line().is_empty() => None,
                Err(_) if self.lines.is_unfinished() => {
                    tally.add("rows cut short at the end of the file");
                    None
                }
                Err(_) => return Err(self.lines.fault("the line is not JSON")),
            };
            if sample.is_some() {
                return Ok(sample);
            }
        }
        Ok(None)
    }
}
