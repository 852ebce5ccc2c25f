//! Follows the reference picture from frame to frame, and searches for it when it is lost.

use scanpath_engine::data::{Lens, Viewing};

use super::detect::Detector;
use super::grey::Grey;
use super::refine::refine;
use super::warp::{Fisheye, Warp};
use crate::operator::typed::*;

/// Frames and the reference picture are compared in copies of at most these sizes.
const FRAME_COPY: Size = Size::new(960, 960);
const REFERENCE_COPY: Size = Size::new(1280, 1280);

/// Where the reference picture is in one frame.
pub struct Sighting {
    warp: Warp,
    /// For the frame and the reference picture: the copy's width and height over the original's.
    frame: [f64; 2],
    reference: [f64; 2],
}

fn scale(copy: &Grey, original: Size) -> [f64; 2] {
    [copy.width as f64 / f64::from(original.width), copy.height as f64 / f64::from(original.height)]
}

impl Sighting {
    pub fn in_reference(&self, at: Point) -> Option<Point> {
        let [x, y] = self.warp.in_reference([at.x * self.frame[0], at.y * self.frame[1]])?;
        Some(Point { x: x / self.reference[0], y: y / self.reference[1] })
    }

    pub fn in_frame(&self, at: Point) -> Option<Point> {
        let [x, y] = self.warp.in_frame([at.x * self.reference[0], at.y * self.reference[1]])?;
        Some(Point { x: x / self.frame[0], y: y / self.frame[1] })
    }
}

pub struct Finder {
    imaging: Imaging,
    size: Size,
    reference: Vec<Grey>,
    detector: Detector,
    /// The camera's geometry, which its gaze carries.
    viewing: Option<Viewing>,
    last: Option<Warp>,
}

impl Finder {
    pub fn new(picture: &Picture, imaging: Imaging) -> Result<Self> {
        let size = picture.size();
        let copy = picture.size().shrunk_to_fit(REFERENCE_COPY);
        let reference = Grey::of(picture, copy, &imaging)?.pyramid(16);
        let detector = Detector::new(picture, copy, &imaging)?;
        Ok(Self { imaging, size, reference, detector, viewing: None, last: None })
    }

    pub fn find(&mut self, frame: &Frame) -> Result<Option<Sighting>> {
        let size = frame.picture.size();
        let levels = Grey::of(&frame.picture, size.shrunk_to_fit(FRAME_COPY), &self.imaging)?.pyramid(48);
        let shrunk = scale(&levels[0], size);
        self.viewing = frame.gaze().find_map(|sample| sample.viewing).or(self.viewing);
        let lens = match self.viewing {
            Some(Viewing { middle, pixel, lens: Some(Lens::Fisheye) }) => {
                Fisheye { middle: [middle.x * shrunk[0], middle.y * shrunk[1]], angle: pixel[0] / shrunk[0] }
            }
            _ => Fisheye::default(),
        };
        let exact = |rough| refine(&self.reference, &levels, rough);
        // The lens is unknown until the first gaze, and a warp that was found without it is of no use then.
        self.last = match self.last.filter(|last| last.lens.angle == lens.angle).and_then(exact) {
            Some(followed) => Some(followed),
            // A search can be far out at the picture's edges, which the second pass then takes in.
            None => self.detector.search(&levels[0], lens)?.and_then(exact).and_then(exact),
        };
        let reference = scale(&self.reference[0], self.size);
        Ok(self.last.map(|warp| Sighting { warp, frame: shrunk, reference }))
    }
}
