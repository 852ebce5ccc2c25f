//! Reads gaze files, in their own clocks and units. A file's format is told from what it holds.

mod bids;
mod eyelink;
mod glasses;
mod neon;
mod order;
mod pldata;
pub mod settings;
mod table;
mod vendors;
mod xdf;

use std::io::Read;
use std::path::Path;

pub use order::InOrder;
pub use settings::Layout;
pub use xdf::holds_gaze;

use super::Tally;
use super::lines::Text;
use crate::data::{Size, Time};
use crate::error::{Error, Result};

pub const SECOND: i64 = 1_000_000_000;
const MILLISECOND: i64 = 1_000_000;
const MICROSECOND: i64 = 1000;
/// Pupil's software takes a sample with less confidence as lost.
const PUPIL_CONFIDENCE: f64 = 0.6;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Sample {
    pub time: Time,
    /// `None` where the tracker lost the eye.
    pub position: Option<[f64; 2]>,
    pub pupil: Option<f64>,
}

pub trait Samples: Send {
    /// The next sample, or `None` at the end.
    fn next(&mut self, tally: &mut Tally) -> Result<Option<Sample>>;
}

/// What a file's times count from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Clock {
    /// The first frame.
    Recording,
    /// Some instant of the tracker's.
    Tracker,
    /// Either of these.
    Unknown,
}

/// What a file's positions are measured on, and in what.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Space {
    /// On a screen that showed the video, as opposed to on the frame itself.
    pub on_screen: bool,
    /// In fractions, as opposed to pixels.
    pub fractions: bool,
    pub y_up: bool,
}

impl Space {
    pub const FRAME_PIXELS: Self = Self { on_screen: false, fractions: false, y_up: false };
    pub const FRAME_FRACTIONS: Self = Self { fractions: true, ..Self::FRAME_PIXELS };
    const SCREEN_PIXELS: Self = Self { on_screen: true, ..Self::FRAME_PIXELS };
    const SCREEN_FRACTIONS: Self = Self { fractions: true, ..Self::SCREEN_PIXELS };
    const PUPIL_CORE: Self = Self { y_up: true, ..Self::FRAME_FRACTIONS };
}

pub struct GazeFile {
    pub format: &'static str,
    pub clock: Clock,
    pub space: Space,
    /// The screen's size, if the file gives it.
    pub screen: Option<Size>,
    /// Events that this format writes when the video starts.
    pub start_events: &'static [&'static str],
    /// In the order of the file.
    pub samples: Box<dyn Samples>,
}

impl GazeFile {
    pub fn new(format: &'static str, clock: Clock, space: Space, samples: impl Samples + 'static) -> Self {
        Self { format, clock, space, screen: None, start_events: &[], samples: Box::new(samples) }
    }
}

/// The mean of the eyes that have a value.
fn mean<const N: usize>(eyes: impl IntoIterator<Item = Option<[f64; N]>>) -> Option<[f64; N]> {
    let add = |(count, sum): (f64, [f64; N]), eye: [f64; N]| {
        (count + 1.0, std::array::from_fn(|axis| sum[axis] + eye[axis]))
    };
    let (count, sum) = eyes.into_iter().flatten().fold((0.0, [0.0; N]), add);
    (count > 0.0).then(|| sum.map(|sum| sum / count))
}

/// Trackers write 0 or -1 for a pupil that they did not see.
fn mean_pupil(eyes: impl IntoIterator<Item = Option<f64>>) -> Option<f64> {
    mean(eyes.into_iter().map(|size| size.filter(|&size| size > 0.0).map(|size| [size]))).map(|[size]| size)
}

/// The first bytes of the file at `path`.
pub fn signature(path: &Path) -> Result<Vec<u8>> {
    if path.exists() && !path.is_file() {
        return Err(Error::in_file(path, "not a regular file"));
    }
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(16).read_to_end(&mut bytes))
        .map_err(|cause| Error::in_file(path, cause))?;
    Ok(bytes)
}

/// Opens a gaze file, or a Neon's folder.
pub fn open(path: &Path, layout: &Layout) -> Result<GazeFile> {
    let mut file = if path.is_dir() {
        neon::open(super::neon::parts(path, "gaze")?)
    } else if path.extension().is_some_and(|extension| extension == "raw") {
        neon::open(vec![path.to_owned()])
    } else {
        match &signature(path)?[..] {
            [b'X', b'D', b'F', b':', ..] => xdf::open(path, layout),
            [0x92, 0xa0..=0xbf | 0xd9, ..] => pldata::open(path),
            _ => open_text(Text::open(path)?, layout),
        }
    }?;
    file.space = layout.space(file.space);
    Ok(file)
}

fn open_text(text: Text, layout: &Layout) -> Result<GazeFile> {
    if layout.columns.is_some() {
        table::open(text, layout)
    } else if let Some(version) = glasses::recognise(&text) {
        Ok(glasses::open(text, version))
    } else if eyelink::recognise(&text) {
        Ok(eyelink::open(text))
    } else if let Some(sidecar) = bids::sidecar(&text) {
        bids::open(text, &sidecar)
    } else {
        table::open(text, layout)
    }
}

/// Whether a tracker's own software wrote `path`. A plain table does not count: it may be a result.
pub fn is_a_trackers(path: &Path) -> bool {
    let layout = Layout::default();
    open(path, &layout).is_ok_and(|file| file.format != vendors::PLAIN.name)
}

/// Reads the file again for the time of the first event that holds one of `texts`. The error lists some others.
pub fn find_event(path: &Path, layout: &Layout, texts: &[&str]) -> Result<Result<Time, Vec<String>>> {
    let (mut samples, mut tally) = (open(path, layout)?.samples, Tally::seeking(texts));
    while tally.is_seeking() && samples.next(&mut tally)?.is_some() {}
    super::stamps::events_beside(path, &mut tally)?;
    Ok(tally.found.ok_or(tally.others))
}
