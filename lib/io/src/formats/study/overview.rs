//! `overview.json`: the pictures and the data quality that a run keeps for `scanpath report`.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use crate::formats::versions::refuse_newer;
use base64::prelude::{BASE64_STANDARD, Engine};
use scanpath_engine::data::{Size, Time};
use scanpath_engine::error::{Error, Result};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub const FILE_NAME: &str = "overview.json";
pub const VERSION: u32 = 1;
const MAX_BYTES: u64 = 64 << 20;

/// Times are in seconds on the recording clock.
#[derive(Serialize, Deserialize, Default)]
pub struct Overview {
    pub version: u32,
    /// `None` if there were no frames.
    pub view: Option<View>,
    pub quality: Quality,
    pub warnings: Vec<String>,
    pub thumbnails: Vec<Thumbnail>,
    /// In order of time.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub trials: Vec<Trial>,
    /// The trials' pictures as JPEG, by their keys. Those of a batch are in [`SHARED_PICTURES`] instead.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub pictures: BTreeMap<String, Bytes>,
}

/// The folder among a batch's own records that has `KEY.jpg` for each picture that its recordings share.
pub const SHARED_PICTURES: &str = "pictures";

#[derive(Serialize, Deserialize, Clone)]
pub struct Trial {
    /// From 1.
    pub number: usize,
    pub onset: f64,
    pub end: f64,
    /// Its file's name.
    pub picture: Option<String>,
    pub variables: Vec<(String, String)>,
    /// Where the picture stood in what is shown of the frame: x, y, width and height in pixels.
    pub place: Option<[u32; 4]>,
    /// The key of a copy of that part.
    pub background: Option<String>,
    /// The share of its time with valid gaze.
    pub valid: f64,
    /// The mean pupil size around its onset.
    pub baseline: Option<f64>,
}

impl Trial {
    pub fn span(&self) -> Range<Time> {
        let time = |seconds: f64| Time::from_seconds(seconds).unwrap_or_default();
        time(self.onset)..time(self.end)
    }
}

/// What the frames showed.
#[derive(Serialize, Deserialize)]
pub struct View {
    pub start: f64,
    pub end: f64,
    /// The size of the whole frame. Fixations are in fractions of it.
    pub frame: [u32; 2],
    /// What is left of it after any crop: x, y, width and height in pixels.
    pub shown: [u32; 4],
    /// The scale at the middle of the screen or camera, if its geometry is known.
    pub pixels_per_degree: Option<f64>,
    pub is_head_worn: bool,
    /// Whether all frames showed the same picture.
    pub is_still: bool,
    pub background: Background,
}

/// One frame, as it is after any crop.
#[derive(Serialize, Deserialize, Clone)]
pub struct Background {
    pub time: f64,
    pub sketch: Sketch,
    pub jpeg: Bytes,
}

#[derive(Serialize, Deserialize, Default)]
pub struct Quality {
    pub samples: u64,
    pub valid: u64,
    /// The sample rate, in hertz.
    pub rate: Option<f64>,
    pub gaps: u64,
    pub longest_gap: Option<f64>,
    pub precision_pixels: Option<f64>,
    pub precision_degrees: Option<f64>,
}

/// The picture around the gaze at `time`, the middle of a fixation. It has no label, so that it follows a
/// correction of the table.
#[derive(Serialize, Deserialize)]
pub struct Thumbnail {
    pub time: f64,
    pub jpeg: Bytes,
}

/// A tiny grey copy of a picture, by which it is told from others.
#[derive(Serialize, Deserialize, Clone)]
pub struct Sketch(Bytes);

impl Sketch {
    /// Fine enough to tell two pages of text apart.
    pub const SIZE: Size = Size::new(64, 48);
    /// Compression changes a cell by fewer grey levels than this.
    const NOISE: u8 = 10;
    /// A pointer or a clock changes no more cells than this.
    const MOST_CHANGED: usize = 8;

    /// Makes a sketch from an RGB picture of [`Self::SIZE`].
    pub fn of_rgb(rgb: &[u8]) -> Self {
        let grey = |&[r, g, b]: &[u8; 3]| ((3 * u16::from(r) + 6 * u16::from(g) + u16::from(b)) / 10) as u8;
        Self(Bytes(rgb.as_chunks().0.iter().map(grey).collect()))
    }

    pub fn is_like(&self, other: &Self) -> bool {
        let mut changed = self.0.0.iter().zip(&other.0.0).filter(|(a, b)| a.abs_diff(**b) > Self::NOISE);
        changed.nth(Self::MOST_CHANGED).is_none()
    }
}

/// Stored as Base64.
#[derive(Clone)]
pub struct Bytes(pub Vec<u8>);

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&BASE64_STANDARD.encode(&self.0))
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        BASE64_STANDARD.decode(String::deserialize(deserializer)?).map(Self).map_err(serde::de::Error::custom)
    }
}

impl Quality {
    pub fn valid_share(&self) -> Option<f64> {
        (self.samples > 0).then(|| self.valid as f64 / self.samples as f64)
    }
}

impl View {
    pub fn size(&self) -> Size {
        Size::new(self.shown[2], self.shown[3])
    }

    /// From fractions of the whole frame to fractions of what is shown.
    pub fn place(&self, position: [f64; 2]) -> [f64; 2] {
        let frame = self.frame.map(f64::from);
        let shown = self.shown.map(f64::from);
        [0, 1].map(|axis| (position[axis] * frame[axis] - shown[axis]) / shown[axis + 2])
    }
}

impl Overview {
    /// `None` if the file is empty, as a run that was killed leaves it.
    pub fn read(path: &Path) -> Result<Option<Self>> {
        let unreadable = |cause| Error::in_file(path, cause);
        let damaged = |cause: &dyn std::fmt::Display| {
            Error::in_file(path, format_args!("it is damaged ({cause}); run the graph again, or delete it"))
        };
        match path.metadata().map_err(unreadable)?.len() {
            0 => return Ok(None),
            1..=MAX_BYTES => {}
            _ => return Err(Error::in_file(path, "the file is over the limit of 64 MiB")),
        }
        let fields: serde_json::Value = serde_json::from_slice(&std::fs::read(path).map_err(unreadable)?)
            .map_err(|cause| damaged(&cause))?;
        refuse_newer(&fields, VERSION).map_err(|fault| Error::in_file(path, fault))?;
        let overview: Self = serde_json::from_value(fields).map_err(|cause| damaged(&cause))?;
        let size = overview.view.as_ref().map(|view| view.size().checked());
        size.transpose().map_err(|cause| damaged(&cause))?;
        Ok(Some(overview))
    }
}
