//! What every reader of gaze gives.

use scanpath_engine::data::{Size, Time};
use scanpath_engine::error::Result;

use super::scene_camera::{self, Candidates};
use crate::formats::Tally;

/// Pupil's software takes a sample with less confidence as lost.
pub const PUPIL_CONFIDENCE: f64 = 0.6;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Sample {
    pub time: Time,
    /// `None` where the tracker lost the eye.
    pub position: Option<[f64; 2]>,
    pub pupil: Option<f64>,
}

/// A reader of samples: of gaze, unless `T` is another kind.
pub trait Samples<T = Sample>: Send {
    /// The next sample, or `None` at the end.
    fn next(&mut self, tally: &mut Tally) -> Result<Option<T>>;
}

/// The samples of a file with one more position that stands for a lost one.
pub(super) struct LostAt(pub Box<dyn Samples>, pub [f64; 2]);

impl Samples for LostAt {
    fn next(&mut self, tally: &mut Tally) -> Result<Option<Sample>> {
        let judged =
            |sample: Sample| Sample { position: sample.position.filter(|at| *at != self.1), ..sample };
        Ok(self.0.next(tally)?.map(judged))
    }
}

/// What a file's times count from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TimeBase {
    /// The recording clock's 0.
    Recording,
    /// The first frame of the camera that it was recorded with.
    Camera,
    /// The 0 of that camera's container, which its first frame may come after.
    Container,
    /// The start of the tracker's own clock.
    Tracker,
    /// The file does not say which.
    Unknown,
}

/// What a file's positions are measured on, and in what.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Space {
    /// On a screen that showed the video, as opposed to on the frame itself.
    pub on_screen: bool,
    /// In fractions, as opposed to pixels.
    pub fractions: bool,
    /// If they are angles: the radians to the right, and along y, in one unit.
    pub angles: Option<[f64; 2]>,
    pub y_up: bool,
    /// Whether 0 is the middle, as opposed to a corner.
    pub from_centre: bool,
    /// Empty unless the tracker is head-worn.
    pub cameras: Candidates,
}

impl Space {
    pub const FRAME_PIXELS: Self = Self {
        on_screen: false,
        fractions: false,
        angles: None,
        y_up: false,
        from_centre: false,
        cameras: &[],
    };
    pub const DEGREES: Self =
        Self { angles: Some([1_f64.to_radians(); 2]), y_up: true, ..Self::FRAME_PIXELS };
    pub const FRAME_FRACTIONS: Self = Self { fractions: true, ..Self::FRAME_PIXELS };
    pub const SCREEN_PIXELS: Self = Self { on_screen: true, ..Self::FRAME_PIXELS };
    pub const SCREEN_FRACTIONS: Self = Self { fractions: true, ..Self::SCREEN_PIXELS };
    pub const PUPIL_CORE: Self = Self { y_up: true, ..Self::FRAME_FRACTIONS }.of(scene_camera::PUPIL_CORE);

    /// The same space, on the picture of one of these head-worn `cameras`.
    pub const fn of(self, cameras: Candidates) -> Self {
        Self { cameras, ..self }
    }
}

pub struct GazeFile {
    pub format: &'static str,
    pub clock: TimeBase,
    pub space: Space,
    /// The screen's size, if the file gives it.
    pub screen: Option<Size>,
    /// Events that this format writes when the video starts.
    pub start_events: &'static [&'static str],
    /// Those of the keys that apply only to some formats which apply to this file.
    pub used_keys: Vec<&'static str>,
    /// The samples, in the order of the file.
    pub samples: Box<dyn Samples>,
}

impl GazeFile {
    pub fn new(format: &'static str, clock: TimeBase, space: Space, samples: impl Samples + 'static) -> Self {
        Self {
            format,
            clock,
            space,
            screen: None,
            start_events: &[],
            used_keys: Vec::new(),
            samples: Box::new(samples),
        }
    }
}

/// The mean of the eyes that have a value.
pub fn mean<const N: usize>(eyes: impl IntoIterator<Item = Option<[f64; N]>>) -> Option<[f64; N]> {
    let add = |(count, sum): (f64, [f64; N]), eye: [f64; N]| {
        (count + 1.0, std::array::from_fn(|axis| sum[axis] + eye[axis]))
    };
    let (count, sum) = eyes.into_iter().flatten().fold((0.0, [0.0; N]), add);
    (count > 0.0).then(|| sum.map(|sum| sum / count))
}

/// Trackers write 0 or -1 for a pupil that they did not see.
pub fn mean_pupil(eyes: impl IntoIterator<Item = Option<f64>>) -> Option<f64> {
    mean(eyes.into_iter().map(|size| size.filter(|&size| size > 0.0).map(|size| [size]))).map(|[size]| size)
}
