//! Watches frames for new strokes, so that the slow text detector looks only when and where text may be new.
//!
//! Letters have thin upright strokes. Ultrasound has few, since its speckle is drawn out sideways.

use std::collections::VecDeque;
use std::ops::Range;

use multiversion::multiversion;
use scanpath_engine::data::{Colour, Orientation, Picture, Rect, Size};
use scanpath_engine::error::Result;
use scanpath_models::compute::{Compute, Cpu};

/// Over a moving picture, a stroke stands out once it has lasted this many frames.
pub const LASTING: usize = 3;
/// A stroke is brighter or darker by this much than the pixels on both sides, at one of the distances.
const CONTRAST: u8 = 20;
const DISTANCES: [usize; 2] = [2, 6];
/// Strokes' pixels are counted in cells of this width and height.
const CELL: [usize; 2] = [32, 16];
/// A cell may hold new text if its new stroke pixels exceed twice the usual count around it by this many.
const FEWEST: f32 = 8.0;
/// How much of a cell's usual count is left after a frame: for all new strokes, and for lasting ones.
const MEMORY: [f32; 2] = [0.99, 0.95];
/// How many cells on each side of new strokes the detector also looks at, across and down.
const MARGIN: [usize; 2] = [4, 3];

fn brightness(picture: &Picture) -> Result<Vec<u8>> {
    let is_upright = picture.orientation == Orientation::default();
    let luma = picture.read(|layout, planes| {
        let channel = layout.channels[0];
        let is_luma = layout.colour != Colour::RGB && channel.step == 1 && layout.size == picture.whole;
        let rows = picture
            .region
            .rows(channel.stride as u32)
            .map(|row| &planes[channel.plane][channel.offset..][row]);
        (is_upright && is_luma).then(|| Vec::from_iter(rows).concat())
    })?;
    let grey = |&[red, green, blue]: &[u8; 3]| green.midpoint(red.midpoint(blue));
    luma.map_or_else(|| Ok(Cpu.rgb(picture, picture.size())?.as_chunks().0.iter().map(grey).collect()), Ok)
}

// `Ord::min` and `Ord::max` are not inlined in a test build, where they would take most of the time.
#[inline(always)]
fn least(a: u8, b: u8) -> u8 {
    if a < b { a } else { b }
}

#[inline(always)]
fn most(a: u8, b: u8) -> u8 {
    if a < b { b } else { a }
}

/// For each pixel, the contrast of the stroke that it is in, which is at least three rows long.
#[multiversion(targets("x86_64+avx2"))]
fn contrasts(grey: &[u8], width: usize) -> Vec<u8> {
    let mut found = vec![0_u8; grey.len() + 2 * width];
    let mut long = vec![0_u8; grey.len()];
    for (row, found) in grey.chunks_exact(width).zip(found.chunks_exact_mut(width)) {
        for distance in DISTANCES.into_iter().filter(|distance| 2 * distance < width) {
            let count = width - 2 * distance;
            let left = &row[..count];
            let own = &row[distance..][..count];
            let right = &row[2 * distance..][..count];
            let found = &mut found[distance..][..count];
            for x in 0..count {
                let brighter = own[x].saturating_sub(most(left[x], right[x]));
                found[x] = most(found[x], brighter | least(left[x], right[x]).saturating_sub(own[x]));
            }
        }
    }
    let count = long.len();
    let own = &found[..count];
    let next = &found[width..][..count];
    let last = &found[2 * width..][..count];
    for at in 0..count {
        long[at] = least(own[at], least(next[at], last[at]));
    }
    long
}

/// For each cell, the pixels whose stroke is above `limits`: now, and in all of `frames`.
#[multiversion(targets("x86_64+avx2"))]
fn count(frames: [&[u8]; LASTING], limits: &[u8], width: usize) -> Vec<[f32; 2]> {
    let columns = width.div_ceil(CELL[0]);
    let mut counts = vec![[0.0; 2]; columns * (limits.len() / width).div_ceil(CELL[1])];
    let mut sums = [vec![0_u8; width], vec![0_u8; width]];
    for (band, cells) in counts.chunks_mut(columns).enumerate() {
        for start in (band * CELL[1] * width..limits.len()).step_by(width).take(CELL[1]) {
            let row = start..start + width;
            let [new, lasting] = &mut sums;
            let now = &frames[0][row.clone()];
            let before = &frames[1][row.clone()];
            let first = &frames[2][row.clone()];
            let limits = &limits[row];
            let new = &mut new[..width];
            let lasting = &mut lasting[..width];
            for x in 0..width {
                new[x] = new[x].wrapping_add(u8::from(now[x] > limits[x]));
                lasting[x] =
                    lasting[x].wrapping_add(u8::from(least(now[x], least(before[x], first[x])) > limits[x]));
            }
        }
        for (kind, sums) in sums.iter_mut().enumerate() {
            for (cell, sums) in cells.iter_mut().zip(sums.chunks(CELL[0])) {
                cell[kind] = sums.iter().map(|&sum| u32::from(sum)).sum::<u32>() as f32;
            }
            sums.fill(0);
        }
    }
    counts
}

pub struct Strokes {
    pub size: Size,
    /// The latest frames' strokes, the newest first.
    recent: VecDeque<Vec<u8>>,
    /// The strokes as they were when the detector last looked at each place.
    seen: Vec<u8>,
    /// The contrast above which a stroke is new. Nothing is new under a cover.
    limits: Vec<u8>,
    /// For each cell: the new strokes of this frame, and how many are usual.
    counts: Vec<[f32; 2]>,
    usual: Vec<[f32; 2]>,
}

impl Strokes {
    pub fn new(size: Size) -> Self {
        Self {
            size,
            recent: VecDeque::new(),
            seen: vec![0; size.area()],
            limits: vec![u8::MAX; size.area()],
            counts: Vec::new(),
            usual: Vec::new(),
        }
    }

    /// Takes the next picture, and gives the part of it in which text may have appeared.
    pub fn news(&mut self, picture: &Picture) -> Result<Option<Rect>> {
        for (usual, counts) in self.usual.iter_mut().zip(&self.counts) {
            let [new, lasting] = [0, 1].map(|kind| counts[kind].max(usual[kind] * MEMORY[kind]));
            // Some of the strokes in speckle last by chance.
            *usual = [new, lasting.max(new / 5.0)];
        }
        self.recent.truncate(LASTING - 1);
        self.recent.push_front(contrasts(&brightness(picture)?, self.size.width as usize));
        let frames = std::array::from_fn(|age| &self.recent[age.min(self.recent.len() - 1)][..]);
        self.counts = count(frames, &self.limits, self.size.width as usize);
        self.usual.resize(self.counts.len(), [0.0; 2]);
        let columns = (self.size.width as usize).div_ceil(CELL[0]);
        let rows = self.counts.len() / columns;
        let near =
            |at: usize, margin: usize, limit: usize| at.saturating_sub(margin)..(at + margin + 1).min(limit);
        let news_at = |cell: usize| {
            let (x, y) = (cell % columns, cell / columns);
            let stands_out = |kind: usize| {
                let around = near(y, 1, rows).flat_map(|y| near(x, 1, columns).map(move |x| y * columns + x));
                let count = self.counts[cell][kind];
                count > FEWEST
                    && count > FEWEST + 2.0 * around.map(|cell| self.usual[cell][kind]).fold(0.0, f32::max)
            };
            let (across, down) = (near(x, MARGIN[0], columns), near(y, MARGIN[1], rows));
            (stands_out(0) || stands_out(1)).then(|| Rect {
                x: (across.start * CELL[0]) as u32,
                y: (down.start * CELL[1]) as u32,
                size: Size::new((across.len() * CELL[0]) as u32, (down.len() * CELL[1]) as u32),
            })
        };
        let news = (0..self.counts.len()).filter_map(news_at).reduce(Rect::around);
        Ok(news.and_then(|news| news.overlap(self.size.into())))
    }

    /// How many pixels of new strokes are in `part`.
    pub fn new_in(&self, part: Rect) -> usize {
        let count = |row: Range<usize>| {
            self.recent[0][row.clone()]
                .iter()
                .zip(&self.limits[row])
                .filter(|(now, limit)| now > limit)
                .count()
        };
        part.rows(self.size.width).map(count).sum()
    }

    /// Whether most of the strokes that the detector last saw in `part` are still there.
    pub fn remain_in(&self, part: Rect) -> bool {
        let seen = part.rows(self.size.width).flatten().filter(|&at| self.seen[at] > CONTRAST);
        let (count, kept) = seen.fold((0, 0), |(count, kept), at| {
            (count + 1, kept + usize::from(self.recent[0][at] > self.seen[at] / 2))
        });
        3 * kept > 2 * count
    }

    /// Notes that the detector has looked at `part` of the latest picture, which now has these `covers`.
    pub fn mark_seen(&mut self, part: Rect, covers: &[Rect]) {
        for row in part.rows(self.size.width) {
            self.seen[row.clone()].copy_from_slice(&self.recent[0][row]);
        }
        self.limits = self.seen.iter().map(|seen| seen.saturating_add(seen / 2 + CONTRAST)).collect();
        for row in covers.iter().flat_map(|cover| cover.rows(self.size.width)) {
            self.limits[row].fill(u8::MAX);
        }
        // Text that has just been found must not make the next text beside it seem usual.
        let columns = (self.size.width as usize).div_ceil(CELL[0]);
        for cover in covers {
            let cells = |axis: usize, start: u32, length: u32| {
                start as usize / CELL[axis]..((start + length) as usize).div_ceil(CELL[axis])
            };
            for y in cells(1, cover.y, cover.size.height) {
                self.counts[y * columns..][cells(0, cover.x, cover.size.width)].fill([0.0; 2]);
            }
        }
    }
}
