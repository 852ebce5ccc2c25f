use std::sync::Arc;

use super::{Audio, Coded, Gaze, Picture, Size, Time, Word};

/// One frame of a video and what is known about it. Cloning copies no pixels.
#[derive(Clone)]
pub struct Frame {
    pub time: Time,
    /// When the next frame replaces it.
    pub end: Time,
    /// From 0, in display order.
    pub number: u64,
    pub picture: Picture,
    /// `None` until gaze has been joined to the frames.
    pub gaze: Option<Arc<[Gaze]>>,
    /// `None` until sound has been joined to the frames.
    pub audio: Option<Arc<[Audio]>>,
    /// `None` until words have been joined to the frames.
    pub words: Option<Arc<[Word]>>,
    /// Kept only for a run log, and only while the picture is as it was decoded.
    pub coded: Option<Arc<Coded>>,
    /// `None` until maps have been added to the frames.
    pub attention: Option<Attention>,
}

impl Frame {
    pub fn new(number: u64, time: Time, end: Time, picture: Picture) -> Self {
        Self {
            time,
            end,
            number,
            picture,
            gaze: None,
            audio: None,
            words: None,
            coded: None,
            attention: None,
        }
    }

    /// The pixels that its gaze fell in.
    pub fn gazed_pixels(&self) -> impl Iterator<Item = [u32; 2]> {
        let size = self.picture.size();
        let samples = self.gaze.as_deref().unwrap_or_default();
        samples.iter().filter_map(move |sample| size.pixel_at(sample.position?))
    }

    pub fn bytes(&self) -> usize {
        let audio = self.audio.as_deref().unwrap_or_default();
        size_of::<Self>()
            + self.picture.bytes()
            + size_of_val(self.gaze.as_deref().unwrap_or_default())
            + audio.iter().map(|chunk| size_of_val(&*chunk.samples)).sum::<usize>()
    }
}

/// All that defines a frame's attention map. The map is only drawn for a node that reads it.
#[derive(Debug, Clone, PartialEq)]
pub struct Attention {
    /// Distinct pixels of the frame. With none, the frame has no map.
    pub marks: Arc<[[u32; 2]]>,
    pub frame: Size,
    /// In the frame's pixels.
    pub sigma: f64,
    /// Of the map.
    pub size: Size,
}

impl Attention {
    pub fn new(mut marks: Vec<[u32; 2]>, frame: Size, sigma: f64, size: Size) -> Self {
        marks.sort_unstable();
        marks.dedup();
        Self { marks: marks.into(), frame, sigma, size }
    }
}

#[cfg(test)]
impl Frame {
    /// A grey frame of 100 × 50 pixels, shown between two times in milliseconds.
    pub fn sample(number: u64, from: i64, to: i64) -> Self {
        let pixels = super::OwnedPixels::rgb(Size::new(100, 50), vec![128; 15_000]);
        let picture = Picture::new(pixels, super::Orientation::default());
        let time = |millis| Time::from_nanos(millis * 1_000_000);
        Self::new(number, time(from), time(to), picture)
    }
}
