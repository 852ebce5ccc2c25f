//! Makes parts of a picture black.

use std::ops::Range;

use super::{Colour, OwnedPixels, Picture, Rect, Size};
use crate::error::{Error, Result};

impl Rect {
    /// The intersection with `other`, if there is one.
    pub fn overlap(self, other: Self) -> Option<Self> {
        let [x, y] = [self.x.max(other.x), self.y.max(other.y)];
        let [right, bottom] = self.end();
        let [right, bottom] = [right.min(other.end()[0]), bottom.min(other.end()[1])];
        (x < right && y < bottom).then(|| Self { x, y, size: Size::new(right - x, bottom - y) })
    }

    /// The smallest rectangle that holds both.
    pub fn around(self, other: Self) -> Self {
        let (x, y) = (self.x.min(other.x), self.y.min(other.y));
        let [right, bottom] = [0, 1].map(|axis| self.end()[axis].max(other.end()[axis]));
        Self { x, y, size: Size::new(right - x, bottom - y) }
    }

    /// Adds the horizontal and vertical `margins` on each side, clipped to a picture of `size`.
    pub fn grown(self, margins: [u32; 2], size: Size) -> Self {
        let x = self.x.saturating_sub(margins[0]);
        let y = self.y.saturating_sub(margins[1]);
        let right = (self.end()[0] + margins[0]).min(size.width);
        let bottom = (self.end()[1] + margins[1]).min(size.height);
        Self { x, y, size: Size::new(right - x, bottom - y) }
    }

    /// The pixels that it touches once its picture has been stretched `from` one size `to` another.
    pub fn scaled(self, from: Size, to: Size) -> Self {
        let along = |start: u32, end: u32, from: u32, to: u32| {
            let first = u64::from(start) * u64::from(to) / u64::from(from.max(1));
            let last = (u64::from(end) * u64::from(to)).div_ceil(u64::from(from.max(1)));
            [first, last - first].map(|pixels| u32::try_from(pixels).unwrap_or(u32::MAX))
        };
        let [x, width] = along(self.x, self.end()[0], from.width, to.width);
        let [y, height] = along(self.y, self.end()[1], from.height, to.height);
        Self { x, y, size: Size::new(width, height) }
    }

    /// The strips of a picture of `size` that lie above, below and beside it.
    pub fn surroundings(self, size: Size) -> Vec<Self> {
        let [right, bottom] = self.end();
        let strips = [
            Self { x: 0, y: 0, size: Size::new(size.width, self.y) },
            Self { x: 0, y: 0, size: Size::new(self.x, size.height) },
            Self { x: right, y: 0, size },
            Self { x: 0, y: bottom, size },
        ];
        strips.into_iter().filter_map(|strip| strip.overlap(size.into())).collect()
    }

    /// Where each of its rows is among the values of a picture of `width`.
    pub fn rows(self, width: u32) -> impl Iterator<Item = Range<usize>> {
        let start = move |y: u32| y as usize * width as usize + self.x as usize;
        (self.y..self.end()[1]).map(move |y| start(y)..start(y) + self.size.width as usize)
    }

    fn end(self) -> [u32; 2] {
        [self.x.saturating_add(self.size.width), self.y.saturating_add(self.size.height)]
    }
}

/// The stored values that show as black.
fn black(colour: Colour) -> [u8; 3] {
    let [luma, blue, red, offset] = colour.0[0];
    if colour == Colour::RGB {
        [0; 3]
    } else {
        [(-(offset + 128.0 * (blue + red)) / luma).round() as u8, 128, 128]
    }
}

/// The parts of a user's `regions` that are in a picture of `size`. One that misses it would hide nothing.
pub fn regions_within(regions: &[Rect], size: Size) -> Result<Vec<Rect>> {
    let outside =
        |Rect { x, y, .. }| Error::input(format!("the region at [{x}, {y}] is outside the frame of {size}"));
    regions.iter().map(|&region| region.overlap(size.into()).ok_or_else(|| outside(region))).collect()
}

/// A copy of `picture` in which `parts`, which lie inside it, are black. The original pixels cannot be read
/// through the copy.
pub fn covered(picture: &Picture, parts: &[Rect]) -> Result<Picture> {
    let parts = parts.to_vec();
    let copy = picture.derived(picture.whole, move |picture| Ok(Box::new(blackened(picture, &parts)?)))?;
    Ok(picture.with_pixels_of(copy))
}

fn blackened(picture: &Picture, parts: &[Rect]) -> Result<OwnedPixels> {
    picture.read(|layout, planes| {
        let mut copy = OwnedPixels::copy_of(layout, planes);
        for part in parts.iter().map(|&part| picture.stored_rect(part)) {
            for (channel, value) in layout.channels.iter().zip(black(layout.colour)) {
                // The pixels may be stored at a smaller size, and the colours at a smaller one still.
                let stored = |axis: usize, start: u32, side: u32, whole: u32| {
                    let unit = (whole as usize) << channel.shift[axis];
                    start as usize * side as usize / unit
                        ..(part.end()[axis] as usize * side as usize).div_ceil(unit)
                };
                let columns = stored(0, part.x, layout.size.width, picture.whole.width);
                for y in stored(1, part.y, layout.size.height, picture.whole.height) {
                    let row = &mut copy.planes[channel.plane][channel.offset + y * channel.stride..];
                    columns.clone().for_each(|x| row[x * channel.step] = value);
                }
            }
        }
        copy
    })
}
