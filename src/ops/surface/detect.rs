//! Finds the reference picture anywhere in a frame, roughly, by ORB features.

use kornia_image::{Image, ImageSize};
use kornia_imgproc::features::{OrbDetector, match_descriptors};

use super::fit::{Pair, consensus};
use super::grey::Grey;
use super::warp::{Fisheye, Place, Warp};
use crate::operator::typed::*;

/// ORB describes nothing near a picture's edge, so a smaller one has no features.
const LEAST_SIDE: usize = 80;
const LEAST_PAIRS: usize = 7;
/// The longer sides at which the reference picture is described. Each has four further scales of its own.
const SIDES: [u32; 3] = [720, 360, 180];
/// A picture that is tilted by 55° looks this much narrower, which is more than ORB can match.
const TILTED: f64 = 0.57;

#[derive(Default)]
struct Features {
    places: Vec<Place>,
    descriptors: Vec<[u8; 32]>,
}

impl Features {
    /// Finds the ORB features of `grey`, and multiplies their positions by `scale`.
    fn of(grey: &Grey, most: usize, n_scales: usize, scale: [f64; 2]) -> Result<Self> {
        let fitting =
            |&level: &i32| grey.width.min(grey.height) as f64 >= LEAST_SIDE as f64 * 1.2_f64.powi(level);
        let n_scales = (0..n_scales as i32).take_while(fitting).count();
        if n_scales == 0 {
            return Ok(Self::default());
        }
        let size = ImageSize { width: grey.width, height: grey.height };
        let image = Image::new(size, grey.values.iter().map(|&value| value as u8).collect());
        let detector = OrbDetector { n_keypoints: most, n_scales, ..OrbDetector::default() };
        let found = image.and_then(|image| detector.detect_and_extract_u8(&image)).map_err(Error::failed)?;
        let place = |place: &[f32; 2]| [0, 1].map(|axis| (f64::from(place[axis]) + 0.5) * scale[axis]);
        Ok(Self { places: found.keypoints_xy.iter().map(place).collect(), descriptors: found.descriptors })
    }
}

pub struct Detector {
    /// The reference picture from straight ahead, from the side and from above, each at several sizes.
    views: [Vec<Features>; 3],
    /// How many searches there have been.
    searches: usize,
}

impl Detector {
    /// Places are in the pixels of a copy of `picture` that has this `size`.
    pub fn new(picture: &Picture, size: Size, imaging: &Imaging) -> Result<Self> {
        let view = |[across, down]: [f64; 2]| {
            let at_side = |side: u32| {
                let zoom = f64::from(side) / f64::from(size.width.max(size.height));
                let shrunk = |length: u32, part: f64| ((f64::from(length) * zoom * part) as u32).max(1);
                let copy = Size::new(shrunk(size.width, across), shrunk(size.height, down));
                let scale = [(size.width, copy.width), (size.height, copy.height)]
                    .map(|(whole, copy)| f64::from(whole) / f64::from(copy));
                Features::of(&Grey::of(picture, copy, imaging)?, 200 + side as usize / 2, 4, scale)
            };
            SIDES.into_iter().map(at_side).collect::<Result<Vec<_>>>()
        };
        let views = [view([1.0, 1.0])?, view([TILTED, 1.0])?, view([1.0, TILTED])?];
        if views[0].iter().all(|features| features.places.len() < 2 * LEAST_PAIRS) {
            return Err(Error::input(
                "it is too plain or too narrow to be found in a video; use a picture with more of its details",
            ));
        }
        Ok(Self { views, searches: 0 })
    }

    /// The tilted views take turns, which keeps a search within a frame's time.
    pub fn search(&mut self, frame: &Grey, lens: Fisheye) -> Result<Option<Warp>> {
        let seen = Features::of(frame, 1200, 8, [1.0; 2])?;
        self.searches += 1;
        let mut pairs = Vec::<Pair>::new();
        for known in self.views[0].iter().chain(&self.views[1 + self.searches % 2]) {
            let matches =
                match_descriptors(&known.descriptors, &seen.descriptors, Some(70), false, Some(0.8));
            pairs.extend(
                matches.into_iter().map(|(from, to)| [known.places[from], lens.straighten(seen.places[to])]),
            );
        }
        let best = consensus(&pairs, 5.0).filter(|(_, count)| *count >= LEAST_PAIRS);
        Ok(best.and_then(|(homography, _)| Warp::new(homography, lens)))
    }
}
