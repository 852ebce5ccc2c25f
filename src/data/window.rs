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
}
