use std::sync::Arc;

use super::{Frame, Size, Time};

/// A stretch of video, as the frames sampled from it.
#[derive(Clone)]
pub struct Window {
    pub start: Time,
    pub end: Time,
    /// Never empty. A frame appears once for each sample that falls on it.
    pub frames: Vec<Frame>,
    /// The size at which the frames are exported.
    pub size: Size,
    /// The share of all its frames, sampled or not, that had gaze on the picture.
    pub gaze_coverage: f64,
    /// Maps that stand in for the frames' own.
    pub predicted: Option<Predicted>,
}

/// Where a model expects a viewer to look.
#[derive(Clone)]
pub struct Predicted {
    pub size: Size,
    /// One map after another, for each frame of a window.
    pub values: Arc<[f32]>,
}

impl Predicted {
    pub fn maps(&self) -> impl Iterator<Item = &[f32]> {
        self.values.chunks_exact(self.size.area())
    }

    /// The middle of each map's highest cell, in fractions of the frame.
    pub fn peaks(&self) -> impl Iterator<Item = [f64; 2]> {
        let Size { width, height } = self.size;
        self.maps().map(move |map| {
            let cell = (0..).zip(map).max_by(|a, b| a.1.total_cmp(b.1)).map_or(0, |(cell, _)| cell);
            [(cell % width, width), (cell / width, height)]
                .map(|(at, side)| (f64::from(at) + 0.5) / f64::from(side))
        })
    }
}
