//! Where a picture lies in its camera's frame.

use super::{Gaze, Point, Rect, Size};

/// The part of its camera's frame that a picture shows. The picture may be scaled relative to that part.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Place {
    /// In the frame's pixels.
    pub part: Rect,
    pub frame: Size,
    /// Whether the picture is not from the camera at all, as the reference picture of a surface is.
    pub is_reference: bool,
}

impl Place {
    /// All of a frame of this size.
    pub fn whole(frame: Size) -> Self {
        Self { part: frame.into(), frame, is_reference: false }
    }

    pub fn is_whole(&self) -> bool {
        self.part == self.frame.into()
    }

    /// The place of a crop. `part` is in the pixels of a picture of `size` that shows this place.
    pub fn narrowed(self, part: Rect, size: Size) -> Self {
        let inner = part.scaled(size, self.part.size);
        Self { part: Rect { x: self.part.x + inner.x, y: self.part.y + inner.y, size: inner.size }, ..self }
    }

    /// The visible part of the frame's `region`, in the pixels of a picture of `size` that shows this place.
    pub fn shown(&self, region: Rect, size: Size) -> Option<Rect> {
        let both = region.overlap(self.part)?;
        let inner = Rect { x: both.x - self.part.x, y: both.y - self.part.y, size: both.size };
        Some(inner.scaled(self.part.size, size))
    }

    /// Converts fractions of the frame to the pixels of a picture of `size` that shows this place. The point
    /// may be off the picture.
    pub fn point_at(&self, [across, down]: [f64; 2], size: Size) -> Point {
        let along = |fraction: f64, frame: u32, start: u32, part: u32, picture: u32| {
            (fraction * f64::from(frame) - f64::from(start)) * (f64::from(picture) / f64::from(part))
        };
        Point {
            x: along(across, self.frame.width, self.part.x, self.part.size.width, size.width),
            y: along(down, self.frame.height, self.part.y, self.part.size.height, size.height),
        }
    }

    /// Moves a `sample` from the whole frame to a picture of `size` that shows this place.
    pub fn gaze_on_picture(&self, sample: Gaze, size: Size) -> Gaze {
        if self.is_whole() { sample.on(size) } else { sample.on(self.frame).within(self.part).on(size) }
    }

    /// The reverse of [`Self::gaze_on_picture`].
    pub fn gaze_on_frame(&self, sample: Gaze) -> Gaze {
        let corner = [self.part.x, self.part.y].map(f64::from);
        sample.on(self.part.size).moved(corner, self.frame)
    }
}

#[test]
fn a_crop_of_a_scaled_crop_keeps_its_place_in_the_frame() {
    let rect = |x, y, width, height| Rect { x, y, size: Size::new(width, height) };
    let frame = Size::new(200, 100);
    let halved = Size::new(50, 20);
    let first = Place::whole(frame).narrowed(rect(100, 60, 100, 40), frame);
    let second = first.narrowed(rect(10, 5, 20, 10), halved);
    assert_eq!(second.part, rect(120, 70, 40, 20));
    assert_eq!(first.point_at([0.75, 0.8], halved), Point { x: 25.0, y: 10.0 });
    assert_eq!(first.shown(rect(0, 0, 111, 65), halved), Some(rect(0, 0, 6, 3)));

    let sample = Gaze::new(super::Time::ZERO, Some(Point { x: 150.0, y: 80.0 }), frame);
    assert_eq!(first.gaze_on_frame(first.gaze_on_picture(sample, halved)), sample);
}
