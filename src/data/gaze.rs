use super::{Point, Rect, Size, Time};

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
    /// `None` unless the screen's geometry is known.
    pub viewing: Option<Viewing>,
    /// `None` until fixations have been told from saccades.
    pub movement: Option<Movement>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Movement {
    Fixation,
    Saccade,
    Lost,
}

impl Movement {
    pub const ALL: [Self; 3] = [Self::Fixation, Self::Saccade, Self::Lost];

    pub fn name(self) -> &'static str {
        match self {
            Self::Fixation => "fixation",
            Self::Saccade => "saccade",
            Self::Lost => "lost",
        }
    }
}

/// How the surface looks from the eye, which faces the middle of the screen.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Viewing {
    pub middle: Point,
    /// A pixel's width and height over its distance from the eye.
    pub pixel: [f64; 2],
}

impl Viewing {
    /// The visual angle between two points.
    pub fn degrees(&self, from: Point, to: Point) -> f64 {
        let [[ax, ay], [bx, by]] = [from, to].map(|point| {
            [(point.x - self.middle.x) * self.pixel[0], (point.y - self.middle.y) * self.pixel[1]]
        });
        let across = ((ay - by).powi(2) + (bx - ax).powi(2) + (ax * by - ay * bx).powi(2)).sqrt();
        across.atan2(ax * bx + ay * by + 1.0).to_degrees()
    }

    /// How many pixels across an angle spans, from the middle of the screen.
    pub fn pixels(&self, degrees: f64) -> f64 {
        degrees.to_radians().tan() / self.pixel[0]
    }
}

impl Gaze {
    pub fn new(time: Time, position: Option<Point>, surface: Size) -> Self {
        Self { time, position, surface, pupil: None, viewing: None, movement: None }
    }

    /// The same sample on a picture that shows the same view at another size.
    pub fn on(self, surface: Size) -> Self {
        let scale = |new: u32, old: u32| f64::from(new) / f64::from(old);
        let (across, down) =
            (scale(surface.width, self.surface.width), scale(surface.height, self.surface.height));
        let place = |Point { x, y }| Point { x: x * across, y: y * down };
        let viewing = self.viewing.map(|Viewing { middle, pixel }| Viewing {
            middle: place(middle),
            pixel: [pixel[0] / across, pixel[1] / down],
        });
        Self { position: self.position.map(place), surface, viewing, ..self }
    }

    /// The same sample on a part of its surface.
    pub fn within(self, part: Rect) -> Self {
        let place = |Point { x, y }| Point { x: x - f64::from(part.x), y: y - f64::from(part.y) };
        let viewing = self.viewing.map(|viewing| Viewing { middle: place(viewing.middle), ..viewing });
        Self { position: self.position.map(place), surface: part.size, viewing, ..self }
    }
}
