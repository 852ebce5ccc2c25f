//! The sampled Gaussian that both back ends draw maps from.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

use scanpath_engine::data::{Attention, Size};

/// How far below the true peak the search for it may stop, as a share of it.
const PEAK_TOLERANCE: f32 = 1e-4;

pub struct Gaussian {
    pub radius: usize,
    /// The weights by distance from the centre, with a 0 after the last.
    weights: Vec<f32>,
    /// The running sum from `-radius` to `radius`, with a 0 before the first.
    pub integral: Vec<f32>,
}

impl Gaussian {
    /// The Gaussian for `sigma` and `frame`. Each thread caches its last one, which consecutive frames reuse.
    pub fn shared(sigma: f64, frame: Size) -> Rc<Self> {
        thread_local! {
            static LAST: RefCell<Option<(f64, Size, Rc<Gaussian>)>> = const { RefCell::new(None) };
        }
        LAST.with_borrow_mut(|last| {
            last.take_if(|last| (last.0, last.1) != (sigma, frame));
            last.get_or_insert_with(|| (sigma, frame, Self::new(sigma, frame).into())).2.clone()
        })
    }

    /// Cut off at 4σ, like SciPy's, or at the size of `frame` if that is less.
    fn new(sigma: f64, frame: Size) -> Self {
        let radius = ((4.0 * sigma + 0.5) as usize).min(frame.width.max(frame.height) as usize);
        // exp(-d² / 2σ²) for one d after another, by its ratios.
        let shrink = (-1.0 / (sigma * sigma)).exp();
        let steps = std::iter::successors(Some((1.0, shrink.sqrt())), |(weight, ratio)| {
            Some((weight * ratio, ratio * shrink))
        });
        let weights: Vec<f32> =
            steps.take(radius + 1).map(|(weight, _)| weight as f32).chain([0.0]).collect();
        let mut sum = 0.0;
        let running = (0..=2 * radius).map(|index| {
            sum += f64::from(weights[index.abs_diff(radius)]);
            sum as f32
        });
        Self { radius, integral: std::iter::once(0.0).chain(running).collect(), weights }
    }

    /// The cells that the mark at pixel `mark` reaches when `pixels` are resized to `cells`,
    /// with its Gaussian summed over each put in `shares`.
    pub fn shares(&self, mark: u32, pixels: u32, cells: u32, shares: &mut Vec<f32>) -> Range<usize> {
        let mark = mark as usize;
        let pixels = pixels as usize;
        let cells = cells as usize;
        let radius = self.radius;
        let first = mark.saturating_sub(radius) * cells / pixels;
        let end = ((mark + radius + 1) * cells).div_ceil(pixels).min(cells);
        let summed_to = |cell: usize| {
            let edge = (cell * pixels) as u32;
            let whole = edge / cells as u32;
            let part = edge % cells as u32;
            match (whole as usize + radius).checked_sub(mark) {
                None => 0.0,
                Some(index) if index > 2 * radius => self.integral[2 * radius + 1],
                Some(index) => {
                    let (low, high) = (self.integral[index], self.integral[index + 1]);
                    low + part as f32 / cells as f32 * (high - low)
                }
            }
        };
        let mut before = summed_to(first);
        shares.clear();
        shares.extend((first + 1..=end).map(|cell| {
            let sum = summed_to(cell);
            (sum - std::mem::replace(&mut before, sum)).max(0.0)
        }));
        first..end
    }

    /// What turns a cell's sum into its value: an average over the cell, with the peak scaled to 1.
    pub fn gain(&self, map: &Attention) -> f32 {
        if map.marks.is_empty() {
            return 0.0;
        }
        (map.size.area() as f64 / map.frame.area() as f64) as f32 / self.peak(&map.marks)
    }

    /// The largest value of the full-size map, found without drawing it: boxes of pixels are halved
    /// for as long as they might hold a larger value than the best so far.
    fn peak(&self, marks: &[[u32; 2]]) -> f32 {
        let span = |axis: usize| {
            marks.iter().fold([u32::MAX, 0], |[low, high], mark| [low.min(mark[axis]), high.max(mark[axis])])
        };
        let at_most = |area: [[u32; 2]; 2]| -> f32 {
            let weight = |[low, high]: [u32; 2], at: u32| {
                self.weights[(at.abs_diff(at.clamp(low, high)) as usize).min(self.radius + 1)]
            };
            marks.iter().map(|mark| weight(area[0], mark[0]) * weight(area[1], mark[1])).sum()
        };
        let mut best = 0.0;
        let mut open = Vec::with_capacity(32);
        open.push((f32::INFINITY, [span(0), span(1)]));
        while let Some((limit, area)) = open.pop() {
            if limit <= best * (1.0 + PEAK_TOLERANCE) {
                continue;
            }
            let axis = usize::from(area[1][1] - area[1][0] > area[0][1] - area[0][0]);
            let [low, high] = area[axis];
            if low == high {
                best = at_most(area).max(best);
                continue;
            }
            let mut halves = [[low, low.midpoint(high)], [low.midpoint(high) + 1, high]].map(|half| {
                let mut part = area;
                part[axis] = half;
                (at_most(part), part)
            });
            if halves[0].0 > halves[1].0 {
                halves.swap(0, 1);
            }
            open.extend(halves);
        }
        best
    }
}
