//! A sensor's records of little-endian numbers, whose fields its `.dtype` file lists as NumPy would.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use scanpath_engine::data::Time;
use scanpath_engine::error::{Error, Result};

use super::{Records, stream_of};
use crate::formats::Tally;
use crate::formats::text::lines::Text;

/// The fields that `eye_state` had before it got a `.dtype` file, for each eye.
const EYE_STATE: [&str; 7] = [
    "pupil_diameter_EYE_mm",
    "eyeball_center_EYE_x",
    "eyeball_center_EYE_y",
    "eyeball_center_EYE_z",
    "optical_axis_EYE_x",
    "optical_axis_EYE_y",
    "optical_axis_EYE_z",
];

#[derive(Clone, Copy, PartialEq)]
pub enum Field {
    Byte,
    Int32,
    Int64,
    Float32,
    Float64,
}

impl Field {
    fn named(kind: &str) -> Option<Self> {
        Some(match kind {
            "uint8" | "|u1" | "bool" => Self::Byte,
            "int32" | "<i4" => Self::Int32,
            "int64" | "<i8" | "uint64" | "<u8" => Self::Int64,
            "float32" | "<f4" => Self::Float32,
            "float64" | "<f8" => Self::Float64,
            _ => return None,
        })
    }

    fn bytes(self) -> usize {
        match self {
            Self::Byte => 1,
            Self::Int32 | Self::Float32 => 4,
            Self::Int64 | Self::Float64 => 8,
        }
    }
}

pub fn fields_in(dtype: &Path) -> Result<Vec<(String, Field)>> {
    let text = String::from_utf8_lossy(&Text::open(dtype)?.head).into_owned();
    let quoted: Vec<&str> = text.split(['\'', '"']).skip(1).step_by(2).collect();
    let (pairs, unpaired) = quoted.as_chunks::<2>();
    let fields: Option<Vec<_>> =
        pairs.iter().map(|[name, kind]| Some(((*name).to_owned(), Field::named(kind)?))).collect();
    fields.filter(|fields| !fields.is_empty() && unpaired.is_empty()).ok_or_else(|| {
        Error::in_file(dtype, "this layout is not known; export the recording as CSV, and read that")
    })
}

fn fields_of(part: &Path) -> Result<Vec<(String, Field)>> {
    let sensor = stream_of(part).unwrap_or_default();
    let dtype = part.with_file_name(format!("{sensor}.dtype"));
    let floats = |names: Vec<String>| names.into_iter().map(|name| (name, Field::Float32)).collect();
    Ok(match sensor {
        "worn" | "worn_200hz" => vec![("worn".to_owned(), Field::Byte)],
        "eye_state" if !dtype.exists() => {
            floats(["left", "right"].map(|eye| EYE_STATE.map(|name| name.replace("EYE", eye))).concat())
        }
        _ => fields_in(&dtype)?,
    })
}

/// `worn` has a value for each gaze sample, and no times of its own.
pub fn times_of(part: &Path) -> PathBuf {
    let name = part.file_name().unwrap_or_default().to_string_lossy();
    part.with_file_name(name.replacen("worn", "gaze", 1)).with_extension("time")
}

pub struct Sensor {
    pub fields: Vec<(String, Field)>,
    /// Where each field begins in a record.
    offsets: Vec<usize>,
    parts: VecDeque<(PathBuf, BufReader<File>, Records)>,
    record: Vec<u8>,
}

impl Sensor {
    /// `parts` are one sensor's files, and at least one.
    pub fn open(parts: Vec<PathBuf>) -> Result<Self> {
        let fields = fields_of(&parts[0])?;
        let mut size = 0;
        let offsets = fields.iter().map(|(_, field)| {
            size += field.bytes();
            size - field.bytes()
        });
        let offsets = offsets.collect();
        let open = |path: PathBuf| {
            let file = File::open(&path).map_err(|cause| Error::in_file(&path, cause))?;
            let times = Records::open(&times_of(&path))?;
            Ok((path, BufReader::new(file), times))
        };
        let parts = parts.into_iter().map(open).collect::<Result<_>>()?;
        Ok(Self { fields, offsets, parts, record: vec![0; size] })
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        self.fields.iter().position(|(other, _)| other == name)
    }

    /// Moves to the next record, and gives its time.
    pub fn next_time(&mut self, tally: &mut Tally) -> Result<Option<Time>> {
        while let Some((path, file, times)) = self.parts.front_mut() {
            let has_record = match file.read_exact(&mut self.record) {
                Err(cause) if cause.kind() == std::io::ErrorKind::UnexpectedEof => false,
                read => read.map(|()| true).map_err(|cause| Error::in_file(path, cause))?,
            };
            match (has_record, times.next_time()?) {
                (true, Some(time)) => return Ok(Some(time)),
                (false, None) => drop(self.parts.pop_front()),
                _ => tally.add("incomplete-sample", "records that lack a time or values"),
            }
        }
        Ok(None)
    }

    fn bytes<const N: usize>(&self, field: usize) -> [u8; N] {
        *self.record[self.offsets[field]..].first_chunk().expect("a record has all of its fields")
    }

    pub fn number(&self, field: usize) -> f64 {
        match self.fields[field].1 {
            Field::Byte => u8::from_le_bytes(self.bytes(field)).into(),
            Field::Int32 => i32::from_le_bytes(self.bytes(field)).into(),
            Field::Int64 => i64::from_le_bytes(self.bytes(field)) as f64,
            Field::Float32 => f32::from_le_bytes(self.bytes(field)).into(),
            Field::Float64 => f64::from_le_bytes(self.bytes(field)),
        }
    }

    /// The field called `name`, if it holds nanoseconds.
    pub fn time(&self, name: &str) -> Option<Time> {
        let field = self.find(name).filter(|&field| self.fields[field].1 == Field::Int64)?;
        Some(Time::from_nanos(i64::from_le_bytes(self.bytes(field))))
    }
}
