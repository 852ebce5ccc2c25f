//! The IMU of Tobii Pro Glasses 2 and 3. Its sensors are sampled apart, so a row has only some channels.

use scanpath_engine::data::Time;
use scanpath_engine::error::{Error, Result};
use serde_json::Value;

use super::file::{Row, Selection, SignalFile, SignalSettings};
use crate::formats::Tally;
use crate::formats::gaze::{GlassesVersion, Samples, TimeBase};
use crate::formats::text::lines::{Lines, Text};

const CHANNELS: [&str; 9] =
    ["accel_x", "accel_y", "accel_z", "gyro_x", "gyro_y", "gyro_z", "mag_x", "mag_y", "mag_z"];

struct Imu {
    lines: Lines,
    version: GlassesVersion,
    /// The JSON key of each sensor, in the order of [`CHANNELS`].
    sensors: &'static [&'static str],
    selection: Selection,
}

pub fn open(text: Text, version: GlassesVersion, layout: &SignalSettings) -> Result<SignalFile> {
    let (format, clock, sensors): (_, _, &[&str]) = match version {
        GlassesVersion::Two => ("Tobii Glasses 2", TimeBase::Tracker, &["ac", "gy"]),
        GlassesVersion::Three => {
            ("Tobii Glasses 3", TimeBase::Camera, &["accelerometer", "gyroscope", "magnetometer"])
        }
    };
    let is_imu = |line| serde_json::from_slice::<Value>(line).is_ok_and(|line| line["type"] == "imu");
    if version == GlassesVersion::Three && !text.first_lines().any(is_imu) {
        return Err(Error::in_file(&text.path, "it holds no IMU samples; they are in imudata.gz"));
    }
    let selection = Selection::new(&text.path, &CHANNELS[..3 * sensors.len()], layout)?;
    let channels = selection.names.clone();
    let rows = Box::new(Imu { lines: text.into_lines(), version, sensors, selection });
    Ok(SignalFile { format, clock, channels, rows })
}

impl Samples<Row> for Imu {
    fn next(&mut self, tally: &mut Tally) -> Result<Option<Row>> {
        while let Some(line) = self.lines.next_json(tally)? {
            let (time, data, is_good) = match self.version {
                GlassesVersion::Two => {
                    let nanos = line["ts"].as_i64().and_then(|micros| micros.checked_mul(1000));
                    (nanos.map(Time::from_nanos), &line, line["s"] == 0)
                }
                GlassesVersion::Three => {
                    (line["timestamp"].as_f64().and_then(Time::from_seconds), &line["data"], true)
                }
            };
            if self.selection.places.iter().all(|place| data[self.sensors[place / 3]].is_null()) {
                continue;
            }
            let Some(time) = time else {
                tally.add("no-time", "rows with no time");
                continue;
            };
            let value = |place: &usize| data[self.sensors[place / 3]][place % 3].as_f64().filter(|_| is_good);
            let values = self.selection.places.iter().map(|place| value(place).unwrap_or(f64::NAN));
            return Ok(Some(Row { time, values: values.collect() }));
        }
        Ok(None)
    }
}
