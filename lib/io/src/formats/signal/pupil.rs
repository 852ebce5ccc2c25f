//! The IMU as a Pupil Neon's or Invisible's phone stores it: `imu psN.raw` or `extimu psN.raw`, each with
//! its `.time` file. All numbers are little-endian.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use prost::Message;
use scanpath_engine::data::Time;
use scanpath_engine::error::{Error, Result};
use scanpath_engine::notices;

use super::file::{Row, Selection, SignalFile, SignalSettings};
use crate::formats::Tally;
use crate::formats::gaze::{Samples, TimeBase};
use crate::formats::neon::{self, Field, Records};

/// A Neon's IMU channels. An Invisible has only the first six.
pub const CHANNELS: [&str; 10] = [
    "gyro_x",
    "gyro_y",
    "gyro_z",
    "accel_x",
    "accel_y",
    "accel_z",
    "quaternion_w",
    "quaternion_x",
    "quaternion_y",
    "quaternion_z",
];
const INVISIBLE_CHANNELS: usize = 6;

#[derive(Clone, Copy, PartialEq)]
enum Encoding {
    /// Records of 32-bit floats, which may follow a 64-bit time in nanoseconds.
    Floats { count: usize, has_time: bool },
    /// A 16-bit length, and then a [`Packet`] of that length.
    Packets,
}

const INVISIBLE: Encoding = Encoding::Floats { count: INVISIBLE_CHANNELS, has_time: false };

#[derive(Message)]
struct Packet {
    /// In nanoseconds since 1970.
    #[prost(uint64, tag = "1")]
    time: u64,
    #[prost(message, optional, tag = "2")]
    acceleration: Option<Vector>,
    #[prost(message, optional, tag = "3")]
    gyro: Option<Vector>,
    #[prost(message, optional, tag = "4")]
    rotation: Option<Quaternion>,
}

#[derive(Message)]
struct Vector {
    #[prost(float, tag = "1")]
    x: f32,
    #[prost(float, tag = "2")]
    y: f32,
    #[prost(float, tag = "3")]
    z: f32,
}

#[derive(Message)]
struct Quaternion {
    #[prost(float, tag = "1")]
    w: f32,
    #[prost(float, tag = "2")]
    x: f32,
    #[prost(float, tag = "3")]
    y: f32,
    #[prost(float, tag = "4")]
    z: f32,
}

impl Packet {
    /// The packet's values, in the order of [`CHANNELS`].
    fn values(self) -> Vec<f64> {
        let axes = |vector: Option<Vector>| vector.map_or([f32::NAN; 3], |Vector { x, y, z }| [x, y, z]);
        let rotation = self.rotation.map_or([f32::NAN; 4], |Quaternion { w, x, y, z }| [w, x, y, z]);
        axes(self.gyro).into_iter().chain(axes(self.acceleration)).chain(rotation).map(f64::from).collect()
    }
}

/// The time and the [`CHANNELS`] of a packet that a Neon sends.
pub fn neon_packet(bytes: &[u8]) -> Option<(Time, Vec<f64>)> {
    let packet = Packet::decode(bytes).ok()?;
    Some((Time::from_nanos(packet.time.try_into().ok().filter(|&nanos| nanos > 0)?), packet.values()))
}

struct Part {
    path: PathBuf,
    file: BufReader<File>,
    size: u64,
    times: Records,
    /// How many of the first times have no values.
    surplus_times: u64,
}

impl Part {
    fn open(path: &Path) -> Result<Self> {
        let opened = File::open(path).and_then(|file| Ok((file.metadata()?.len(), BufReader::new(file))));
        let (size, file) = opened.map_err(|cause| Error::in_file(path, cause))?;
        let times = Records::open(&path.with_extension("time"))?;
        Ok(Self { path: path.to_owned(), file, size, times, surplus_times: 0 })
    }

    /// The next `count` bytes, or `None` if the file ends first.
    fn take(&mut self, count: usize) -> Result<Option<Vec<u8>>> {
        let mut bytes = Vec::with_capacity(count);
        let read = (&mut self.file).take(count as u64).read_to_end(&mut bytes);
        Ok((read.map_err(|cause| Error::in_file(&self.path, cause))? == count).then_some(bytes))
    }

    fn next_packet(&mut self) -> Result<Option<Packet>> {
        let Some(length) = self.take(2)? else { return Ok(None) };
        let bytes = self.take(u16::from_le_bytes([length[0], length[1]]).into())?;
        let packet = bytes.map(|bytes| Packet::decode(&bytes[..])).transpose();
        packet.map_err(|_| Error::in_file(&self.path, "a packet is damaged"))
    }

    /// The next sample's values, and its time if the record has one.
    fn next_record(&mut self, encoding: Encoding) -> Result<Option<(Option<Time>, Vec<f64>)>> {
        let Encoding::Floats { count, has_time } = encoding else {
            return Ok(self.next_packet()?.map(|packet| (None, packet.values())));
        };
        let time_bytes = if has_time { 8 } else { 0 };
        Ok(self.take(time_bytes + 4 * count)?.map(|bytes| {
            let (time, floats) = bytes.split_at(time_bytes);
            let time = time.first_chunk().map(|nanos| Time::from_nanos(i64::from_le_bytes(*nanos)));
            (time, floats.as_chunks().0.iter().map(|float| f32::from_le_bytes(*float).into()).collect())
        }))
    }
}

/// The encoding and the channels that `imu.dtype` gives, as NumPy's list of names and types.
fn described(dtype: &Path) -> Result<(Encoding, Vec<String>)> {
    let fields = neon::fields_in(dtype)?;
    let has_time = fields[0] == ("timestamp_ns".to_owned(), Field::Int64);
    let floats = &fields[usize::from(has_time)..];
    if floats.is_empty() || floats.iter().any(|(_, field)| *field != Field::Float32) {
        return Err(Error::in_file(dtype, "this layout is not known; export imu.csv, and read that"));
    }
    let names = floats.iter().map(|(name, _)| name.clone()).collect();
    Ok((Encoding::Floats { count: floats.len(), has_time }, names))
}

/// How the part at `path` is encoded, and its channels. Both models write `extimu`, each in its own way.
fn recognise(path: &Path) -> Result<(Encoding, Vec<String>)> {
    let mut part = Part::open(path)?;
    let dtype = path.with_file_name("imu.dtype");
    let (encoding, count) = if neon::stream_of(path) == Some("imu") {
        if dtype.is_file() {
            return described(&dtype);
        }
        let stamp = Records::open(path)?.next_time()?.zip(part.times.next_time()?);
        let has_time = stamp.is_some_and(|(own, listed)| own.distance(listed) < Duration::from_secs(60));
        (Encoding::Floats { count: CHANNELS.len(), has_time }, CHANNELS.len())
    } else if matches!(part.next_packet(), Ok(Some(Packet { acceleration: Some(_), gyro: Some(_), .. }))) {
        (Encoding::Packets, CHANNELS.len())
    } else if part.size <= 2 * part.times.left * 4 * INVISIBLE_CHANNELS as u64 {
        (INVISIBLE, INVISIBLE_CHANNELS)
    } else {
        return Err(Error::in_file(path, "it is damaged: it fits neither a Neon's IMU nor an Invisible's"));
    };
    Ok((encoding, CHANNELS[..count].iter().map(|&name| name.to_owned()).collect()))
}

struct Parts {
    parts: VecDeque<Part>,
    encoding: Encoding,
    selection: Selection,
}

pub fn open(files: Vec<PathBuf>, layout: &SignalSettings) -> Result<SignalFile> {
    let mut parts = files.iter().map(|path| Part::open(path)).collect::<Result<VecDeque<_>>>()?;
    let first = parts.iter().find(|part| part.size > 0 && part.times.left > 0);
    let first = &first.ok_or_else(|| Error::in_file(&files[0], "it or its .time file is empty"))?.path;
    let (encoding, names) = recognise(first)?;
    let selection = Selection::new(first, &names, layout)?;
    // An Invisible writes times while its IMU starts up, and Pupil Player leaves those first times out.
    let record = 4 * INVISIBLE_CHANNELS as u64;
    for part in parts.iter_mut().filter(|part| encoding == INVISIBLE && part.size % record == 0) {
        part.surplus_times = part.times.left.saturating_sub(part.size / record);
        if part.surplus_times > 0 {
            notices::warn(
                "damaged",
                format!(
                    "{}: it has {} more times than samples; the first times are left out, as in Pupil Player",
                    part.path.display(),
                    part.surplus_times
                ),
            );
        }
    }
    Ok(SignalFile {
        format: if encoding == INVISIBLE { "Pupil Invisible" } else { "Pupil Neon" },
        clock: TimeBase::Tracker,
        channels: selection.names.clone(),
        rows: Box::new(Parts { parts, encoding, selection }),
    })
}

impl Samples<Row> for Parts {
    fn next(&mut self, tally: &mut Tally) -> Result<Option<Row>> {
        const INCOMPLETE: &str = "signal samples that lack a time or values";
        while let Some(part) = self.parts.front_mut() {
            for _ in 0..std::mem::take(&mut part.surplus_times) {
                part.times.next_time()?;
                tally.add("incomplete-sample", INCOMPLETE);
            }
            match (part.next_record(self.encoding)?, part.times.next_time()?) {
                (Some((Some(time), values)), _) | (Some((None, values)), Some(time)) => {
                    return Ok(Some(self.selection.row(time, &values)));
                }
                (None, None) => drop(self.parts.pop_front()),
                _ => tally.add("incomplete-sample", INCOMPLETE),
            }
        }
        Ok(None)
    }
}
