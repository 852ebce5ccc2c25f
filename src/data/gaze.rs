use super::{Point, Size, Time};

/// One sample of an eye tracker.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Gaze {
    pub time: Time,
    /// `None` where the tracker lost the eye. It may lie off the frame.
    pub position: Option<Point>,
    /// The frame, or else the screen, whose pixels `position` is in.
    pub surface: Size,
    /// In the file's own unit.
    pub pupil: Option<f64>,
}

impl Gaze {
    /// The same sample on a picture that shows the same view at another size.
    pub fn on(self, surface: Size) -> Self {
        let scale = |new: u32, old: u32| f64::from(new) / f64::from(old);
        let (across, down) =
            (scale(surface.width, self.surface.width), scale(surface.height, self.surface.height));
        Self {
            position: self.position.map(|Point { x, y }| Point { x: x * across, y: y * down }),
            surface,
            ..self
        }
    }
}
