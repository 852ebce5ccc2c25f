//! Tells a freeze by the scanner's own mark.

use std::path::Path;

use scanpath_engine::data::{Picture, Rect, Size, Time};
use scanpath_engine::error::{Error, Result};
use scanpath_io::media::{Input, VideoReader};
use scanpath_models::compute::{Compute, Cpu, Preparation};

use super::verdict::{Judge, Verdict};

/// Regions are compared at no more than this many pixels a side.
const DETAIL: u32 = 32;
/// The mark is there if the region differs from it by less than this share of the mark's own contrast.
const DIFFERENCE: f32 = 0.5;

pub struct Mark {
    region: Rect,
    pattern: Vec<f32>,
}

/// The region's colours, each less its mean, so that brightness does not matter.
fn pattern(picture: &Picture, region: Rect) -> Result<Vec<f32>> {
    let size = Size::new(region.size.width.min(DETAIL), region.size.height.min(DETAIL));
    let mut values = vec![0.0; 3 * size.area()];
    Cpu.prepare(picture, &Preparation::plain(region, size), &mut values)?;
    for plane in values.chunks_mut(size.area()) {
        let mean = plane.iter().sum::<f32>() / plane.len() as f32;
        plane.iter_mut().for_each(|value| *value -= mean);
    }
    Ok(values)
}

fn strength(values: impl ExactSizeIterator<Item = f32>) -> f32 {
    let count = values.len() as f32;
    (values.map(|value| value * value).sum::<f32>() / count).sqrt()
}

impl Mark {
    pub fn load(region: Rect, path: &Path) -> Result<Self> {
        let Some((_, decoded)) = VideoReader::open(&Input::File(path.to_owned()), false)?.next_picture()?
        else {
            return Err(Error::in_file(path, "it holds no picture"));
        };
        let size = decoded.picture.size();
        let part = if size == region.size { size.into() } else { region };
        if !part.fits_in(size) {
            return Err(Error::in_file(
                path,
                format!(
                    "it is {size}, which is neither the size of the mark's region nor a frame that holds it"
                ),
            ));
        }
        let pattern = pattern(&decoded.picture, part)?;
        if strength(pattern.iter().copied()) < 4.0 {
            return Err(Error::in_file(
                path,
                "the mark's region is all one colour; take in some of what is around the mark",
            ));
        }
        Ok(Self { region, pattern })
    }

    fn is_in(&self, seen: &[f32]) -> bool {
        let difference = strength(seen.iter().zip(&self.pattern).map(|(seen, mark)| seen - mark));
        difference < DIFFERENCE * strength(self.pattern.iter().copied())
    }
}

impl Judge for Mark {
    fn look(&self, picture: &Picture) -> Result<Vec<f32>> {
        if !self.region.fits_in(picture.size()) {
            return Err(Error::input(format!(
                "the mark's region does not fit in the frame of {}; does a `crop` come before?",
                picture.size()
            )));
        }
        pattern(picture, self.region)
    }

    fn judge(&mut self, time: Time, seen: Vec<f32>) -> Verdict {
        if self.is_in(&seen) { Verdict::Frozen } else { Verdict::Live(time) }
    }
}
