//! Makes a rough warp exact, or finds that it is wrong. Small patches of the reference picture are drawn as
//! the frame should show them, and sought nearby by correlation, from coarse to fine.

use multiversion::multiversion;

use super::fit::{Pair, consensus};
use super::grey::Grey;
use super::warp::{Place, Warp};

/// A patch's side, in pixels.
const SIDE: usize = 16;
const PATCHES: f64 = 150.0;
/// How far a patch is sought until one level has confirmed the warp, and after that.
const FIRST_REACH: usize = 6;
const LATER_REACH: usize = 3;
/// A patch is sought only if its mean squared slope is at least this in every direction.
const LEAST_TEXTURE: f32 = 3.0;
const LEAST_CORRELATION: f32 = 0.65;
/// The picture is there if this many patches, and this share of those sought, agree on where.
const LEAST_PATCHES: usize = 10;
const LEAST_SHARE: f64 = 0.3;

type Patch = [[f32; SIDE]; SIDE];

/// Refines the `rough` warp, or returns `None` if it is wrong. `reference` and `frame` are image pyramids.
pub fn refine(reference: &[Grey], frame: &[Grey], rough: Warp) -> Option<Warp> {
    let mut confirmed = None;
    for (level, grey) in frame.iter().enumerate().take(3).rev() {
        let reach = if confirmed.is_some() { LATER_REACH } else { FIRST_REACH };
        let step =
            Step { reference, grey, zoom: f64::from(1 << level), warp: confirmed.unwrap_or(rough), reach };
        confirmed = step.improved().or(confirmed);
    }
    confirmed
}

/// The work on one level of the frame.
struct Step<'a> {
    reference: &'a [Grey],
    grey: &'a Grey,
    /// How many of the frame's pixels one of this level's is wide.
    zoom: f64,
    warp: Warp,
    reach: usize,
}

impl Step<'_> {
    fn improved(&self) -> Option<Warp> {
        let mut sought = 0;
        let mut pairs = Vec::<Pair>::new();
        for corner in self.corners()? {
            let middle = corner.map(|along| (along + SIDE / 2) as f64);
            let Some((place, patch)) = self.expected(middle) else { continue };
            sought += 1;
            if let Some(shift) = self.shift_of(&patch, corner) {
                let found = [0, 1].map(|axis| (middle[axis] + shift[axis]) * self.zoom);
                pairs.push([place, self.warp.lens.straighten(found)]);
            }
        }
        let needed = LEAST_PATCHES.max((LEAST_SHARE * f64::from(sought)) as usize);
        if pairs.len() < needed {
            return None;
        }
        let (homography, count) = consensus(&pairs, 1.2 * self.zoom)?;
        Warp::new(homography, self.warp.lens).filter(|_| count >= needed)
    }

    /// The top left corners of a grid of patches over the part of the frame where the picture should be.
    fn corners(&self) -> Option<impl Iterator<Item = [usize; 2]>> {
        let Grey { width, height, .. } = self.reference[0];
        let grid = (0..81)
            .map(|at| [f64::from(at % 9) * width as f64 / 8.0, f64::from(at / 9) * height as f64 / 8.0]);
        let shown = Vec::from_iter(grid.filter_map(|place| self.warp.in_frame(place)));
        let span = |axis: usize, side: usize| {
            let along = shown.iter().map(|place| (place[axis] / self.zoom) as usize);
            let first = along.clone().min()?.max(self.reach);
            let last = along.max()?.min(side.checked_sub(self.reach)?).checked_sub(SIDE)?;
            // Patches that mostly overlap would confirm each other.
            (last >= first + SIDE).then_some(first..last)
        };
        let (columns, rows) = (span(0, self.grey.width)?, span(1, self.grey.height)?);
        let step = (((columns.len() * rows.len()) as f64 / PATCHES).sqrt() as usize).max(SIDE / 3);
        Some(rows.step_by(step).flat_map(move |y| columns.clone().step_by(step).map(move |x| [x, y])))
    }

    /// The place of the reference picture that should be at `middle`, and the patch around it, with a mean of
    /// 0 and a length of 1. `None` if it is off the picture, or too plain to be placed.
    fn expected(&self, [x, y]: Place) -> Option<(Place, Patch)> {
        let back = |x: f64, y: f64| self.warp.in_reference([x * self.zoom, y * self.zoom]);
        let place = back(x, y)?;
        let right = back(x + 1.0, y)?;
        let below = back(x, y + 1.0)?;
        let [across, down] = [right, below].map(|next| [next[0] - place[0], next[1] - place[1]]);
        let is_inside =
            [self.reference[0].width, self.reference[0].height].iter().enumerate().all(|(axis, &side)| {
                let reach = (across[axis].abs() + down[axis].abs()) * SIDE as f64 / 2.0;
                (reach..side as f64 - reach).contains(&place[axis])
            });
        if !is_inside {
            return None;
        }
        let shrinking = (across[0] * down[1] - across[1] * down[0]).abs().sqrt();
        let level = (shrinking.log2().round() as usize).min(self.reference.len() - 1);
        let source = &self.reference[level];
        let scale = 1.0 / f64::from(1 << level);
        let offset = |index: usize| index as f64 - (SIDE - 1) as f64 / 2.0;
        let patch: Patch = std::array::from_fn(|row| {
            std::array::from_fn(|column| {
                let at = |axis: usize| {
                    (place[axis] + offset(column) * across[axis] + offset(row) * down[axis]) * scale
                };
                source.at(at(0), at(1))
            })
        });
        (texture(&patch) >= LEAST_TEXTURE).then(|| (place, normalised(patch)))
    }

    /// How far from `corner` the frame shows `patch`, if it does.
    fn shift_of(&self, patch: &Patch, [x, y]: [usize; 2]) -> Option<Place> {
        let side = 2 * self.reach + 1;
        let scores = correlations(patch, self.grey, [x - self.reach, y - self.reach], side);
        let (at, &best) = scores.iter().enumerate().max_by(|a, b| a.1.total_cmp(b.1))?;
        let is_a_peak = [at % side, at / side].iter().all(|along| (1..side - 1).contains(along));
        (is_a_peak && best >= LEAST_CORRELATION).then(|| {
            [(at % side, 1), (at / side, side)].map(|(whole, stride)| {
                // The top of a parabola through three scores gives the sub-pixel offset.
                let less = scores[at - stride];
                let more = scores[at + stride];
                let part = (more - less) / (2.0 * (2.0 * best - less - more).max(1e-6));
                whole as f64 - self.reach as f64 + f64::from(part)
            })
        })
    }
}

/// The mean squared slope in the direction in which it is least.
fn texture(patch: &Patch) -> f32 {
    let mut xx = 0.0;
    let mut xy = 0.0;
    let mut yy = 0.0;
    for [upper, lower] in patch.array_windows() {
        for column in 0..SIDE - 1 {
            let across = upper[column + 1] - upper[column];
            let down = lower[column] - upper[column];
            xx += across * across;
            xy += across * down;
            yy += down * down;
        }
    }
    ((xx + yy) / 2.0 - f32::hypot((xx - yy) / 2.0, xy)) / ((SIDE - 1) * (SIDE - 1)) as f32
}

fn normalised(patch: Patch) -> Patch {
    let mean = patch.as_flattened().iter().sum::<f32>() / (SIDE * SIDE) as f32;
    let length = patch.as_flattened().iter().map(|value| (value - mean).powi(2)).sum::<f32>().sqrt();
    patch.map(|row| row.map(|value| (value - mean) / length))
}

/// The correlation of a normalised `patch` with each of `side` × `side` positions in `grey`, row by row.
#[multiversion(targets = "simd")]
fn correlations(patch: &Patch, grey: &Grey, first: [usize; 2], side: usize) -> Vec<f32> {
    let mut scores = Vec::with_capacity(side * side);
    for at in 0..side * side {
        let start = (first[1] + at / side) * grey.width + first[0] + at % side;
        let [mut sums, mut squares, mut products] = [[0.0; SIDE]; 3];
        for (row, expected) in patch.iter().enumerate() {
            let seen = &grey.values[start + row * grey.width..][..SIDE];
            for column in 0..SIDE {
                sums[column] += seen[column];
                squares[column] += seen[column] * seen[column];
                products[column] += seen[column] * expected[column];
            }
        }
        let [sum, squares, product] = [sums, squares, products].map(|lanes| lanes.iter().sum::<f32>());
        // A floor of one grey level keeps a blank wall's noise from correlating.
        let area = (SIDE * SIDE) as f32;
        scores.push(product / (squares - sum * sum / area).max(area).sqrt());
    }
    scores
}
