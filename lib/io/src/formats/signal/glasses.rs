//! The IMU of Tobii Pro Glasses 2 and 3. Its sensors are sampled apart, so a row has only some channels.

use std::ops::Range;

use scanpath_engine::data::Time;
use scanpath_engine::error::{Error, Result};
use serde_json::Value;

use super::file::{Row, Selection, SignalFile, SignalSettings};
use crate::formats::Tally;
use crate::formats::gaze::order::InOrder;
use crate::formats::gaze::{GlassesVersion, Samples, TimeBase};
use crate::formats::text::lines::{Lines, Text};

const CHANNELS: [&str; 9] =
    ["accel_x", "accel_y", "accel_z", "gyro_x", "gyro_y", "gyro_z", "mag_x", "mag_y", "mag_z"];

/// Its place among the sensors.
const MAGNETOMETER: usize = 2;

struct Imu {
    lines: Lines,
    version: GlassesVersion,
    /// The JSON key of each sensor, in the order of [`CHANNELS`].
    sensors: &'static [&'static str],
    selection: Selection,
    /// The sensors whose rows it gives.
    own: Range<usize>,
}

/// Glasses 3 writes its magnetometer in blocks, a second or so after the other sensors' rows of that time. So
/// the file is read twice, and the rows are merged.
struct Merged([(InOrder<Row>, Option<Row>); 2]);

impl Samples<Row> for Merged {
    fn next(&mut self, tally: &mut Tally) -> Result<Option<Row>> {
        for (rows, next) in self.0.iter_mut().filter(|(_, next)| next.is_none()) {
            *next = rows.next(tally)?;
        }
        let waiting = self.0.iter_mut().map(|(_, next)| next).filter(|next| next.is_some());
        Ok(waiting.min_by_key(|next| next.as_ref().map(|row| row.time)).and_then(Option::take))
    }
}

pub fn open(text: &Text, version: GlassesVersion, layout: &SignalSettings) -> Result<SignalFile> {
    let (format, clock, sensors): (_, _, &[&str]) = match version {
        GlassesVersion::Two => ("Tobii Glasses 2", TimeBase::Tracker, &["ac", "gy"]),
        GlassesVersion::Three => {
            ("Tobii Glasses 3", TimeBase::Container, &["accelerometer", "gyroscope", "magnetometer"])
        }
    };
    let is_imu = |line| serde_json::from_slice::<Value>(line).is_ok_and(|line| line["type"] == "imu");
    if version == GlassesVersion::Three && !text.first_lines().any(is_imu) {
        return Err(Error::in_file(&text.path, "it holds no IMU samples; they are in imudata.gz"));
    }
    let imu = |own| -> Result<_> {
        let selection = Selection::new(&text.path, &CHANNELS[..3 * sensors.len()], layout)?;
        Ok(Box::new(Imu { lines: Text::open(&text.path)?.into_lines(), version, sensors, selection, own }))
    };
    let motion = imu(0..MAGNETOMETER)?;
    let channels = motion.selection.names.clone();
    let lane = |imu: Box<Imu>| (InOrder::new(text.path.display().to_string(), imu), None);
    let rows: Box<dyn Samples<Row>> = match version {
        GlassesVersion::Two => motion,
        GlassesVersion::Three => Box::new(Merged([lane(motion), lane(imu(MAGNETOMETER..sensors.len())?)])),
    };
    Ok(SignalFile { format, clock, channels, rows })
}

impl Samples<Row> for Imu {
    fn next(&mut self, tally: &mut Tally) -> Result<Option<Row>> {
        // A line that is cut short is counted by one of the two readings.
        let mut uncounted = Tally::default();
        while let Some(line) =
            self.lines.next_json(if self.own.start == 0 { tally } else { &mut uncounted })?
        {
            let (time, data, is_good) = match self.version {
                GlassesVersion::Two => {
                    let nanos = line["ts"].as_i64().and_then(|micros| micros.checked_mul(1000));
                    (nanos.map(Time::from_nanos), &line, line["s"] == 0)
                }
                GlassesVersion::Three => {
                    (line["timestamp"].as_f64().and_then(Time::from_seconds), &line["data"], true)
                }
            };
            let present = self.selection.places.iter().map(|place| place / 3);
            let first = present.filter(|&sensor| !data[self.sensors[sensor]].is_null()).min();
            if !first.is_some_and(|sensor| self.own.contains(&sensor)) {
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
