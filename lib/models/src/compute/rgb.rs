//! Converts pictures to packed RGB without resizing, so only subsampled chroma needs interpolating.

use multiversion::multiversion;
use scanpath_engine::data::{Channel, Colour, Layout, Orientation, Picture, Rect, Size};
use scanpath_engine::error::Result;

/// Adding 2²³ leaves a whole number in the low bits, which unlike a cast becomes vector code.
#[inline(always)]
pub(super) fn byte(value: f32) -> u8 {
    ((value + 0.5).floor() + 8_388_608.0).to_bits() as u8
}

/// Fills `out` if `picture` is stored upright at `size`, and says whether it is.
pub(super) fn convert(picture: &Picture, size: Size, out: &mut [u8]) -> Result<bool> {
    if picture.orientation != Orientation::default() {
        return Ok(false);
    }
    picture.read(|layout, planes| {
        let region = match picture.is_cropped() {
            true if layout.size != picture.whole => return false,
            true => picture.region,
            false => layout.size.into(),
        };
        if region.size != size
            || layout.channels.iter().any(|channel| channel.shift.iter().any(|&shift| shift > 1))
        {
            return false;
        }
        let [red, ..] = layout.channels;
        let packed = [0, 1, 2].map(|offset| Channel { offset, step: 3, shift: [0, 0], ..red });
        if layout.colour == Colour::RGB && layout.channels == packed {
            // One long copy is quicker than one for each row.
            let at_once =
                if red.stride == 3 * size.width as usize { out.len() } else { 3 * size.width as usize };
            for (y, row) in (region.y as usize..).zip(out.chunks_exact_mut(at_once)) {
                row.copy_from_slice(
                    &planes[red.plane][y * red.stride + 3 * region.x as usize..][..row.len()],
                );
            }
        } else {
            mix(layout, planes, region, out);
        }
        true
    })
}

/// One value for each pixel of row `y`, bilinear where the channel has fewer.
#[inline(always)]
fn row_of(
    channel: &Channel,
    plane: &[u8],
    whole: Size,
    y: usize,
    coarse: &mut Vec<f32>,
    values: &mut Vec<f32>,
) {
    let width = whole.width.div_ceil(1 << channel.shift[0]) as usize;
    let last = whole.height.div_ceil(1 << channel.shift[1]) as usize - 1;
    let line = |row: usize| &plane[channel.offset + row * channel.stride..][..(width - 1) * channel.step + 1];
    let (near, far) = match (channel.shift[1], y % 2) {
        (0, _) => (line(y), line(y)),
        (_, 0) => (line(y / 2), line((y / 2).saturating_sub(1))),
        _ => (line(y / 2), line((y / 2 + 1).min(last))),
    };
    // One extra value at each end holds a copy of the edge.
    coarse.resize(width + 2, 0.0);
    values.resize(width << channel.shift[0], 0.0);
    let own = if channel.shift[0] == 0 { &mut values[..] } else { &mut coarse[1..=width] };
    let blend = |near: &u8, far: &u8| f32::from(3 * u16::from(*near) + u16::from(*far)) * 0.25;
    if channel.step == 1 {
        for ((value, near), far) in own.iter_mut().zip(near).zip(far) {
            *value = blend(near, far);
        }
    } else {
        for (x, value) in own.iter_mut().enumerate() {
            *value = blend(&near[x * channel.step], &far[x * channel.step]);
        }
    }
    if channel.shift[0] == 1 {
        (coarse[0], coarse[width + 1]) = (coarse[1], coarse[width]);
        let before = &coarse[..width];
        let own = &coarse[1..=width];
        let after = &coarse[2..];
        for (((pair, before), own), after) in
            values.as_chunks_mut().0.iter_mut().zip(before).zip(own).zip(after)
        {
            *pair = [0.25 * before + 0.75 * own, 0.75 * own + 0.25 * after];
        }
    }
}

#[multiversion(targets("x86_64+avx512f+avx512bw", "x86_64+avx2", "aarch64+neon"))]
fn mix(layout: &Layout, planes: &[&[u8]], region: Rect, out: &mut [u8]) {
    let left = region.x as usize;
    let width = region.size.width as usize;
    let mut coarse = Vec::new();
    let mut rows = [const { Vec::new() }; 3];
    let mut bytes = [(); 3].map(|()| vec![0; width]);
    for (y, pixels) in (region.y as usize..).zip(out.chunks_exact_mut(3 * width)) {
        for (channel, values) in layout.channels.iter().zip(&mut rows) {
            row_of(channel, planes[channel.plane], layout.size, y, &mut coarse, values);
        }
        let [a, b, c] = rows.each_ref().map(|values| &values[left..][..width]);
        for (mix, bytes) in layout.colour.0.into_iter().zip(&mut bytes) {
            for (((out, a), b), c) in bytes.iter_mut().zip(a).zip(b).zip(c) {
                *out = byte((mix[0] * a + mix[1] * b + mix[2] * c + mix[3]).clamp(0.0, 255.0));
            }
        }
        let [red, green, blue] = &bytes;
        for (((pixel, red), green), blue) in pixels.as_chunks_mut().0.iter_mut().zip(red).zip(green).zip(blue)
        {
            *pixel = [*red, *green, *blue];
        }
    }
}

/// Rounds R, G and B planes, whose values run from 0 to 255, to packed bytes.
#[multiversion(targets("x86_64+avx512f+avx512bw", "x86_64+avx2", "aarch64+neon"))]
pub(super) fn pack(planes: &[f32], out: &mut [u8]) {
    let (red, rest) = planes.split_at(planes.len() / 3);
    let (green, blue) = rest.split_at(red.len());
    for (((pixel, red), green), blue) in out.as_chunks_mut().0.iter_mut().zip(red).zip(green).zip(blue) {
        *pixel = [byte(*red), byte(*green), byte(*blue)];
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compute::{Compute, Cpu, Preparation};
    use scanpath_engine::data::OwnedPixels;

    #[test]
    fn it_gives_the_bytes_that_resampling_to_the_same_size_does() {
        let plane = |seed: usize| Vec::from_iter((0..4000).map(|at| ((at * at * seed) >> 3) as u8));
        for (shift, step) in [([1, 1], 1), ([1, 1], 2), ([1, 0], 1), ([0, 0], 3)] {
            let channel = |plane| Channel {
                plane,
                offset: plane,
                step,
                stride: 120,
                shift: if plane == 0 { [0, 0] } else { shift },
            };
            let layout = Layout {
                size: Size::new(37, 21),
                channels: [0, 1, 2].map(channel),
                colour: Colour::yuv(0.299, 0.114, false),
            };
            let whole = Picture::new(
                OwnedPixels { layout, planes: [3, 5, 7].map(plane).into() },
                Orientation::default(),
            );
            for picture in [whole.cropped(Rect { x: 3, y: 5, size: Size::new(20, 16) }), whole] {
                let size = picture.size();
                let mut quick = vec![0; 3 * size.area()];
                let mut planes = vec![0.0; 3 * size.area()];
                assert!(convert(&picture, size, &mut quick).unwrap());
                Cpu.prepare(&picture, &Preparation::plain(size.into(), size), &mut planes).unwrap();
                let mut expected = quick.clone();
                pack(&planes, &mut expected);
                assert_eq!(quick, expected, "{shift:?} {step}");
            }
        }
    }
}
