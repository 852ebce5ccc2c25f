//! Follows a tracker's noise, so that a noisy one still has fixations.

use std::collections::VecDeque;

use scanpath_engine::data::{Gaze, Point, Viewing};

use super::Limits;

/// The noise is the median of this many samples' jitter, and is renewed after each so many.
const REMEMBERED: usize = 256;
const RENEWED_AFTER: usize = 8;
/// Of an eye at rest, hardly any step is this many times the median jitter.
const MARGIN: f64 = 3.5;
/// The angle across a picture's diagonal where nothing tells it: that of a monitor at arm's length.
const USUAL_DIAGONAL: f64 = 45_f64.to_radians();

/// How `sample`'s picture looks from the eye, or would if it were a usual monitor.
pub fn viewing_of(sample: &Gaze) -> Viewing {
    sample.viewing.unwrap_or_else(|| {
        let sides = [sample.surface.width, sample.surface.height].map(f64::from);
        // Fractions with no video have a surface of one pixel.
        let shape = if sample.surface.area() == 1 { [16.0, 10.0] } else { sides };
        let scale = USUAL_DIAGONAL / shape[0].hypot(shape[1]);
        let pixel = [0, 1].map(|axis| scale * shape[axis] / sides[axis]);
        Viewing { middle: Point { x: sides[0] / 2.0, y: sides[1] / 2.0 }, pixel, lens: None }
    })
}

/// How far a sample lies from the middle of its window's ends, which an even movement does not change.
#[derive(Clone, Copy)]
pub struct Jitter {
    pub degrees: f64,
    /// The length of the window.
    pub seconds: f64,
}

#[derive(Default)]
pub struct Noise {
    recent: VecDeque<Jitter>,
    seen: usize,
    median: Option<Jitter>,
}

impl Noise {
    pub fn see(&mut self, jitter: Jitter) {
        self.recent.drain(..self.recent.len().saturating_sub(REMEMBERED - 1));
        self.recent.push_back(jitter);
        self.seen += 1;
        if self.seen.is_multiple_of(RENEWED_AFTER.max(self.recent.len() / 4)) {
            let mut all = Vec::from(self.recent.clone());
            let middle = all.len() / 2;
            self.median = Some(*all.select_nth_unstable_by(middle, |a, b| a.degrees.total_cmp(&b.degrees)).1);
        }
    }

    /// `limits`, or higher ones if the noise would break those.
    pub fn raised(&self, limits: Limits) -> Limits {
        let Some(Jitter { degrees, seconds }) = self.median else { return limits };
        let threshold = MARGIN * degrees / seconds;
        if threshold <= limits.threshold {
            return limits;
        }
        Limits { threshold, merge_angle: limits.merge_angle.max(MARGIN * degrees) }
    }
}
