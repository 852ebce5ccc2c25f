use std::ops::Range;
use std::sync::Arc;

use serde::ser::SerializeMap;

use super::content::{Content, Fields, parse, write_entries};
use super::{LabelId, Point, Rect, Size, Time};

/// One sample of an eye tracker.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Gaze {
    /// When it was taken.
    pub time: Time,
    /// `None` where the tracker lost the eye. It may lie off the frame.
    pub position: Option<Point>,
    /// The frame, or else the screen, whose pixels `position` is in.
    pub surface: Size,
    /// The pupil size, in the file's own unit.
    pub pupil: Option<f64>,
    /// `None` unless the geometry of the screen or of the head-worn camera is known.
    #[doc(hidden)]
    pub viewing: Option<Viewing>,
    /// `None` until fixations have been told from saccades.
    #[doc(hidden)]
    pub movement: Option<Movement>,
    /// `None` until a node has labelled it.
    #[doc(hidden)]
    pub label: Option<LabelId>,
    /// `None` unless `align` has given its frame the gaze of several viewers.
    #[doc(hidden)]
    pub viewer: Option<LabelId>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Movement {
    Fixation,
    Saccade,
    Lost,
}

impl Movement {
    const ALL: [Self; 3] = [Self::Fixation, Self::Saccade, Self::Lost];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|movement| movement.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Fixation => "fixation",
            Self::Saccade => "saccade",
            Self::Lost => "lost",
        }
    }
}

/// How the lens of a head-worn camera turns angles into distances from the picture's middle.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lens {
    /// The distance is proportional to the angle.
    Fisheye,
    /// The distance is proportional to the angle's tangent, so straight lines stay straight.
    Rectilinear,
    /// The gaze has been moved into a reference picture, where neither the lens nor the head moves it.
    Removed,
}

impl Lens {
    pub const NAMES: &[(&str, Self)] =
        &[("fisheye", Self::Fisheye), ("rectilinear", Self::Rectilinear), ("removed", Self::Removed)];
    /// The lenses that a physical camera can have.
    pub const REAL: &[(&str, Self)] = Self::NAMES.split_at(2).0;
}

/// How the surface looks from the eye, which faces the middle of the screen or of the camera's picture.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Viewing {
    pub middle: Point,
    /// The width and height of the middle pixel, in radians.
    pub pixel: [f64; 2],
    /// `None` for a screen.
    pub lens: Option<Lens>,
}

impl Viewing {
    /// Where the line of sight to `point` meets a plane at a distance of 1.
    fn on_plane(&self, point: Point) -> [f64; 2] {
        let x = (point.x - self.middle.x) * self.pixel[0];
        let y = (point.y - self.middle.y) * self.pixel[1];
        if self.lens != Some(Lens::Fisheye) {
            return [x, y];
        }
        // Gaze far off the picture must stay in front of the eye.
        let angle = x.hypot(y).max(1e-9);
        [x, y].map(|part| part * angle.min(1.55).tan() / angle)
    }

    /// The point that lies these angles, in radians, to the right of the middle and below it.
    pub fn point_at(&self, angles: [f64; 2]) -> Point {
        let mut offset = angles.map(|angle| angle.clamp(-1.55, 1.55).tan());
        if self.lens == Some(Lens::Fisheye) {
            let length = offset[0].hypot(offset[1]).max(1e-9);
            offset = offset.map(|part| part * length.atan() / length);
        }
        Point { x: self.middle.x + offset[0] / self.pixel[0], y: self.middle.y + offset[1] / self.pixel[1] }
    }

    /// The visual angle between two points.
    pub fn degrees(&self, from: Point, to: Point) -> f64 {
        let [[ax, ay], [bx, by]] = [from, to].map(|point| self.on_plane(point));
        let across = ((ay - by).powi(2) + (bx - ax).powi(2) + (ax * by - ay * bx).powi(2)).sqrt();
        across.atan2(ax * bx + ay * by + 1.0).to_degrees()
    }

    /// How many pixels across an angle spans, from the middle of the screen.
    pub fn pixels(&self, degrees: f64) -> f64 {
        degrees.to_radians().tan() / self.pixel[0]
    }
}

impl Gaze {
    /// A sample at `position` in the pixels of `surface`.
    pub fn new(time: Time, position: Option<Point>, surface: Size) -> Self {
        Self {
            time,
            position,
            surface,
            pupil: None,
            viewing: None,
            movement: None,
            label: None,
            viewer: None,
        }
    }

    /// Whose it is, in a frame that has the gaze of several viewers.
    pub fn viewer(&self) -> Option<Arc<str>> {
        self.viewer?.text()
    }

    /// The area that it is in, if it has been through an `areas` node and is in one.
    pub fn label(&self) -> Option<Arc<str>> {
        self.label?.text()
    }

    /// Its position in fractions of the frame.
    pub fn fractions(&self) -> Option<[f64; 2]> {
        let Point { x, y } = self.position?;
        Some([x / f64::from(self.surface.width), y / f64::from(self.surface.height)])
    }

    #[doc(hidden)]
    pub fn is_head_worn(&self) -> bool {
        self.lens().is_some()
    }

    /// Whether it is in the pixels of a camera that turns with the head.
    #[doc(hidden)]
    pub fn moves_with_head(&self) -> bool {
        self.lens().is_some_and(|lens| lens != Lens::Removed)
    }

    fn lens(&self) -> Option<Lens> {
        self.viewing?.lens
    }

    /// The same sample on a picture that shows the same view at another size.
    #[doc(hidden)]
    pub fn on(self, surface: Size) -> Self {
        let scale = |new: u32, old: u32| f64::from(new) / f64::from(old);
        let across = scale(surface.width, self.surface.width);
        let down = scale(surface.height, self.surface.height);
        let place = |Point { x, y }| Point { x: x * across, y: y * down };
        let viewing = self.viewing.map(|Viewing { middle, pixel, lens }| Viewing {
            middle: place(middle),
            pixel: [pixel[0] / across, pixel[1] / down],
            lens,
        });
        Self { position: self.position.map(place), surface, viewing, ..self }
    }

    /// The same sample on a part of its surface.
    #[doc(hidden)]
    pub fn within(self, part: Rect) -> Self {
        self.moved([-f64::from(part.x), -f64::from(part.y)], part.size)
    }

    /// The same sample, this many pixels further across and down on another `surface`.
    pub(super) fn moved(self, [across, down]: [f64; 2], surface: Size) -> Self {
        let place = |Point { x, y }| Point { x: x + across, y: y + down };
        let viewing = self.viewing.map(|viewing| Viewing { middle: place(viewing.middle), ..viewing });
        Self { position: self.position.map(place), surface, viewing, ..self }
    }
}

impl Content for Gaze {
    const COLUMNS: &[&str] = &["time", "x", "y", "pupil"];

    fn span(&self) -> Range<Time> {
        self.time..self.time
    }

    fn bytes(&self) -> usize {
        0
    }

    fn write_fields<M: SerializeMap>(&self, map: &mut M) -> Result<(), M::Error> {
        let (x, y) = self.fractions().map(|[x, y]| (x, y)).unzip();
        write_entries!(map, "time": self.time, "x": x, "y": y)?;
        self.movement.map_or(Ok(()), |movement| write_entries!(map, "kind": movement.name()))?;
        self.label.map_or(Ok(()), |label| write_entries!(map, "label": label.text().as_deref()))?;
        self.viewer().map_or(Ok(()), |viewer| write_entries!(map, "viewer": &*viewer))?;
        self.pupil.map_or(Ok(()), |pupil| write_entries!(map, "pupil": pupil))
    }

    fn from_fields(span: Range<Time>, fields: Fields) -> Result<Self, String> {
        #[derive(serde::Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Given {
            x: Option<f64>,
            y: Option<f64>,
            pupil: Option<f64>,
            kind: Option<String>,
            label: Option<String>,
            viewer: Option<String>,
        }
        let is_labelled = fields.contains_key("label");
        let Given { x, y, pupil, kind, label, viewer } = parse(fields)?;
        let viewer = viewer.map(|name| LabelId::of(Some(&name))).transpose()?;
        let label = is_labelled.then(|| LabelId::of(label.as_deref())).transpose()?;
        let movement =
            |kind: String| Movement::named(&kind).ok_or("`kind` is `fixation`, `saccade` or `lost`");
        let sample = Self::new(span.start, x.zip(y).map(|(x, y)| Point { x, y }), Size::new(1, 1));
        Ok(Self { pupil, label, viewer, movement: kind.map(movement).transpose()?, ..sample })
    }
}
