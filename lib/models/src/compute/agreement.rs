//! Compares a back end with the CPU's on seeded cases. The tests run it on the kernels' source;
//! `scanpath doctor` runs it on a GPU.

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use scanpath_engine::data::{
    Attention, Channel, Colour, Layout, Orientation, OwnedPixels, Picture, Rect, Size,
};
use scanpath_engine::error::{Error, Result};

use super::{Compute, Cpu, Preparation};

const CASES: u64 = 48;
const MAP_TOLERANCE: f32 = 1e-4;
const TENSOR_TOLERANCE: f32 = 2e-3;

/// Checks the attention kernel, and gives the largest difference seen.
pub fn attention(other: &dyn Compute) -> Result<f32> {
    compare(other, CASES, MAP_TOLERANCE, maps)
}

/// Checks the kernel that prepares pictures, and gives the largest difference seen in a tensor.
pub fn prepare(other: &dyn Compute) -> Result<f32> {
    let small = prepare_small(other)?;
    // A whole 1080p frame needs larger buffers than the small pictures before it did.
    let large = compare(other, 2, TENSOR_TOLERANCE, |random, compute| {
        let picture = noise(Size::new(1920, 1080), random);
        tensor(&picture, picture.size().into(), Size::new(480, 360), compute)
    })?;
    Ok(small.max(large))
}

/// The part of `prepare` that uses small pictures.
pub(super) fn prepare_small(other: &dyn Compute) -> Result<f32> {
    // A value close to a half may be rounded either way.
    compare(other, CASES, 1.0, packed)?;
    compare(other, CASES, TENSOR_TOLERANCE, planes)
}

/// A self-test with one case for each kernel, which is quick enough to run whenever a GPU is opened.
pub fn trial(other: &dyn Compute) -> Result<()> {
    compare(other, 1, MAP_TOLERANCE, maps).and_then(|_| compare(other, 1, TENSOR_TOLERANCE, planes)).map(drop)
}

fn maps(random: &mut ChaCha8Rng, compute: &dyn Compute) -> Result<Vec<f32>> {
    let mut size = |most: u32| Size::new(random.random_range(1..most), random.random_range(1..most));
    let frames = [size(2000), size(60)];
    let size = size(130);
    let sigmas = [40.0, random.random_range(0.5..120.0)];
    let map = |index: usize| {
        let frame = frames[index / 9];
        let mut along =
            |side: u32| [0, side - 1, random.random_range(0..side)][random.random_range(0..5).min(2)];
        let marks = (0..index % 5).map(|_| [along(frame.width), along(frame.height)]).collect();
        Attention::new(marks, frame, sigmas[index / 6], size)
    };
    let maps: Vec<Attention> = (0..12).map(map).collect();
    let mut out = vec![f32::NAN; maps.len() * size.area()];
    compute.attention(&maps.iter().collect::<Vec<_>>(), &mut out).map(|()| out)
}

fn planes(random: &mut ChaCha8Rng, compute: &dyn Compute) -> Result<Vec<f32>> {
    let (picture, crop, size) = small_case(random);
    tensor(&picture, crop, size, compute)
}

fn packed(random: &mut ChaCha8Rng, compute: &dyn Compute) -> Result<Vec<f32>> {
    let (picture, crop, size) = small_case(random);
    Ok(compute.rgb(&picture.cropped(crop), size)?.into_iter().map(f32::from).collect())
}

fn tensor(picture: &Picture, crop: Rect, size: Size, compute: &dyn Compute) -> Result<Vec<f32>> {
    let how = Preparation { crop, size, scale: [0.017, 0.0175, 0.0174], offset: [-2.1, -2.0, -1.8] };
    let mut out = vec![f32::NAN; 3 * size.area()];
    compute.prepare(picture, &how, &mut out).map(|()| out)
}

/// A picture, all or a part of it, and the size to make of that.
fn small_case(random: &mut ChaCha8Rng) -> (Picture, Rect, Size) {
    let picture = noise(Size::new(random.random_range(1..400), random.random_range(1..300)), random);
    let whole = picture.size();
    let x = random.random_range(0..whole.width);
    let y = random.random_range(0..whole.height);
    let part = Size::new(random.random_range(1..=whole.width - x), random.random_range(1..=whole.height - y));
    let crop = if random.random() { whole.into() } else { Rect { x, y, size: part } };
    (picture, crop, Size::new(random.random_range(1..100), random.random_range(1..100)))
}

fn compare(
    other: &dyn Compute,
    cases: u64,
    tolerance: f32,
    case: impl Fn(&mut ChaCha8Rng, &dyn Compute) -> Result<Vec<f32>>,
) -> Result<f32> {
    let mut largest = 0.0_f32;
    for seed in 0..cases {
        let run = |compute| case(&mut ChaCha8Rng::seed_from_u64(seed), compute);
        for (index, (expected, found)) in run(&Cpu)?.into_iter().zip(run(other)?).enumerate() {
            let difference = (expected - found).abs();
            if difference.is_nan() || difference > tolerance {
                return Err(Error::failed(format!(
                    "case {seed}, value {index}: {found}, where the CPU gives {expected}"
                )));
            }
            largest = largest.max(difference);
        }
    }
    Ok(largest)
}

/// Random bytes as I420, NV12 or BGRx, with padded rows, turned in any way.
pub(super) fn noise(size: Size, random: &mut ChaCha8Rng) -> Picture {
    // For each channel: its plane, offset, step and shift.
    let (format, colour) = [
        ([(0, 0, 1, 0), (1, 0, 1, 1), (2, 0, 1, 1)], Colour::yuv(0.299, 0.114, false)),
        ([(0, 0, 1, 0), (1, 0, 2, 1), (1, 1, 2, 1)], Colour::yuv(0.2126, 0.0722, true)),
        ([(0, 2, 4, 0), (0, 1, 4, 0), (0, 0, 4, 0)], Colour::RGB),
    ][random.random_range(0..3)];
    let padding = random.random_range(0..9);
    let mut planes = Vec::new();
    let channels = format.map(|(plane, offset, step, shift)| {
        let stride = size.width.div_ceil(1 << shift) as usize * step + padding;
        if plane == planes.len() {
            let length = stride * size.height.div_ceil(1 << shift) as usize - padding;
            planes.push((0..length).map(|_| random.random()).collect());
        }
        Channel { plane, offset, step, stride, shift: [shift; 2] }
    });
    let orientation =
        Orientation { mirror_x: random.random(), mirror_y: random.random(), transpose: random.random() };
    Picture::new(OwnedPixels { layout: Layout { size, channels, colour }, planes }, orientation)
}
