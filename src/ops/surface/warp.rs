//! How the places of a flat picture appear in a frame: a homography, and then the lens.

use nalgebra::{Matrix3, Vector3};

pub type Place = [f64; 2];

/// `None` beyond the plane's horizon.
pub fn project(homography: &Matrix3<f64>, [x, y]: Place) -> Option<Place> {
    let image = homography * Vector3::new(x, y, 1.0);
    (image.z > 1e-9).then(|| [image.x / image.z, image.y / image.z])
}

/// A lens that puts things as far from the `middle` as their angle is large, and so bends straight lines.
#[derive(Clone, Copy, Default)]
pub struct Fisheye {
    pub middle: Place,
    /// The angle that one pixel spans, in radians. At 0 nothing is bent.
    pub angle: f64,
}

impl Fisheye {
    fn moved(self, [x, y]: Place, change: fn(f64) -> f64) -> Place {
        let (x, y) = (x - self.middle[0], y - self.middle[1]);
        let from = ((x * x + y * y).sqrt() * self.angle).max(1e-9);
        let factor = change(from) / from;
        [self.middle[0] + x * factor, self.middle[1] + y * factor]
    }

    /// Where a lens that keeps lines straight would show this place of the frame.
    pub fn straighten(self, place: Place) -> Place {
        self.moved(place, |angle| angle.min(1.5).tan())
    }

    fn bend(self, place: Place) -> Place {
        self.moved(place, f64::atan)
    }
}

#[derive(Clone, Copy)]
pub struct Warp {
    forward: Matrix3<f64>,
    back: Matrix3<f64>,
    pub lens: Fisheye,
}

impl Warp {
    /// `homography` leads from the reference picture to the straightened frame. `None` if it mirrors it.
    pub fn new(homography: Matrix3<f64>, lens: Fisheye) -> Option<Self> {
        let back = homography.try_inverse().filter(|_| homography.determinant() > 0.0)?;
        Some(Self { forward: homography, back, lens })
    }

    pub fn in_frame(&self, place: Place) -> Option<Place> {
        project(&self.forward, place).map(|place| self.lens.bend(place))
    }

    pub fn in_reference(&self, place: Place) -> Option<Place> {
        project(&self.back, self.lens.straighten(place))
    }
}
