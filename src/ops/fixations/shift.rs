//! Finds how far one place in a picture has moved since another picture, by matching a block from coarse to
//! fine.

use crate::operator::typed::*;

/// The finest level is at most this large. Each of the others is half as wide as the one before.
const FINEST: Size = Size::new(256, 256);
const LEVELS: usize = 3;
/// A block reaches this far from its middle: a quarter of the picture's width at the coarsest level.
const BLOCK: i32 = 8;
const SIDE: usize = 2 * BLOCK as usize + 1;
/// How far a block is sought at the coarsest level, and around that guess at the others.
const FIRST_REACH: i32 = 10;
const LATER_REACH: i32 = 2;
/// Added to a match's mean squared difference for each squared pixel that it lies from the guess, so that a
/// block with no texture keeps the guess.
const PULL: f32 = 0.5;

struct Level {
    width: i32,
    height: i32,
    grey: Vec<f32>,
}

impl Level {
    fn halved(&self) -> Self {
        let (width, height) = ((self.width + 1) / 2, (self.height + 1) / 2);
        let mean =
            |x: i32, y: i32| self.at(x, y) + self.at(x + 1, y) + self.at(x, y + 1) + self.at(x + 1, y + 1);
        let grey = (0..width * height).map(|at| mean(at % width * 2, at / width * 2) / 4.0).collect();
        Self { width, height, grey }
    }

    fn at(&self, x: i32, y: i32) -> f32 {
        self.grey[(y.clamp(0, self.height - 1) * self.width + x.clamp(0, self.width - 1)) as usize]
    }

    /// The row of a block whose middle is at `x`.
    fn block_row(&self, x: i32, y: i32) -> [f32; SIDE] {
        let row = &self.grey[(y.clamp(0, self.height - 1) * self.width) as usize..][..self.width as usize];
        let inside = usize::try_from(x - BLOCK).ok().and_then(|left| row.get(left..)?.first_chunk().copied());
        inside.unwrap_or_else(|| std::array::from_fn(|step| self.at(x - BLOCK + step as i32, y)))
    }

    /// The variance of the difference between the block at `[x, y]` and where it was in `before`, had it
    /// moved by `[right, down]`. A change of exposure adds little to it.
    fn misfit(&self, before: &Self, [x, y]: [i32; 2], [right, down]: [i32; 2]) -> f32 {
        let mut sum = 0.0;
        let mut squares = 0.0;
        for y in y - BLOCK..=y + BLOCK {
            for (now, before) in self.block_row(x, y).into_iter().zip(before.block_row(x - right, y - down)) {
                let difference = now - before;
                sum += difference;
                squares += difference * difference;
            }
        }
        let count = (SIDE * SIDE) as f32;
        squares / count - (sum / count).powi(2)
    }
}

/// A grey picture at several sizes, the finest first.
pub struct Pyramid(Vec<Level>);

impl Pyramid {
    pub fn of(picture: &Picture, imaging: &Imaging) -> Result<Self> {
        let size = picture.size().shrunk_to_fit(FINEST);
        let rgb = imaging.rgb(picture, size)?;
        let grey = rgb.as_chunks::<3>().0.iter().map(|pixel| pixel.map(f32::from).iter().sum::<f32>() / 3.0);
        let finest = Level { width: size.width as i32, height: size.height as i32, grey: grey.collect() };
        Ok(Self(std::iter::successors(Some(finest), |level| Some(level.halved())).take(LEVELS).collect()))
    }

    /// How far what is now `at` some place has moved since `before`. Both are in fractions of the picture.
    pub fn shift_since(&self, before: &Self, at: [f64; 2]) -> [f64; 2] {
        let middle = |level: &Level| {
            [(at[0], level.width), (at[1], level.height)]
                .map(|(at, side)| ((at * f64::from(side)) as i32).min(side - 1 - BLOCK).max(BLOCK))
        };
        let mut shift = [0, 0];
        let mut reach = FIRST_REACH;
        for (now, before) in self.0.iter().zip(&before.0).rev() {
            let moved = |[x, y]: [i32; 2]| [2 * shift[0] + x, 2 * shift[1] + y];
            let cost = |[x, y]: [i32; 2]| {
                now.misfit(before, middle(now), moved([x, y])) + PULL * (x * x + y * y) as f32
            };
            let tried = (-reach..=reach).flat_map(|y| (-reach..=reach).map(move |x| [x, y]));
            let best = tried.map(|step| (cost(step), step)).min_by(|a, b| a.0.total_cmp(&b.0));
            shift = moved(best.expect("there are steps to try").1);
            reach = LATER_REACH;
        }
        // The lowest point of a parabola through three misfits gives the sub-pixel offset.
        let now = &self.0[0];
        let before = &before.0[0];
        [(0, now.width), (1, now.height)].map(|(axis, side)| {
            let [less, here, more] = [-1, 0, 1].map(|step| {
                let mut shift = shift;
                shift[axis] += step;
                now.misfit(before, middle(now), shift)
            });
            let part = (less - more) / (2.0 * (less + more - 2.0 * here).max(2.0 * PULL));
            (f64::from(shift[axis]) + f64::from(part.clamp(-0.5, 0.5))) / f64::from(side)
        })
    }
}
