use std::ops::Range;
use std::sync::Arc;

use serde::ser::SerializeMap;

use super::content::{Content, write_entries};
use super::{Frame, Look, Size, Time, Word};

/// A stretch of video, as the frames sampled from it.
#[derive(Clone)]
pub struct Window {
    /// When it begins.
    pub start: Time,
    /// When it ends.
    pub end: Time,
    /// Never empty. A frame appears once for each sample that falls on it.
    pub frames: Vec<Frame>,
    /// The size at which the frames are exported.
    pub size: Size,
    /// The share of all its frames, sampled or not, that had gaze on the picture.
    pub gaze_coverage: f64,
    /// Maps that stand in for the frames' own.
    #[doc(hidden)]
    pub predicted: Option<Predicted>,
    /// What was said in it, as far as the graph has given that.
    #[doc(hidden)]
    pub words: Vec<Arc<Word>>,
    /// What was looked at in it, if the graph has given that.
    #[doc(hidden)]
    pub looks: Option<Vec<Look>>,
}

impl Window {
    /// A window of `frames`, which are exported at `size`. `None` if there are none.
    pub fn new(span: Range<Time>, frames: Vec<Frame>, size: Size) -> Option<Self> {
        let with_gaze = frames.iter().filter(|frame| frame.has_gaze()).count();
        let gaze_coverage = with_gaze as f64 / frames.len() as f64;
        let Range { start, end } = span;
        let window =
            Self { start, end, frames, size, gaze_coverage, predicted: None, words: Vec::new(), looks: None };
        (!window.frames.is_empty()).then_some(window)
    }
}

impl Content for Window {
    const COLUMNS: &[&str] = &["start", "end", "frames"];

    fn span(&self) -> Range<Time> {
        self.start..self.end
    }

    fn bytes(&self) -> usize {
        self.frames.iter().map(Content::bytes).sum()
    }

    fn write_fields<M: SerializeMap>(&self, map: &mut M) -> Result<(), M::Error> {
        let numbers = Vec::from_iter(self.frames.iter().map(|frame| frame.number));
        write_entries!(map, "start": self.start, "end": self.end, "frames": numbers)?;
        let Some(predicted) = &self.predicted else { return Ok(()) };
        let peaks = predicted.peaks().map(|[x, y]| serde_json::json!({ "x": x, "y": y }));
        map.serialize_entry("predicted", &Vec::from_iter(peaks))
    }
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
