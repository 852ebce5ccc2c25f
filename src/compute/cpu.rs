//! The CPU back end. Its inner loops are compiled for several instruction sets, one of which is
//! chosen at run time. None fuses or reorders arithmetic, so all give the same bits.

use multiversion::multiversion;

use super::gaussian::Gaussian;
use super::plan::{ChannelPlan, Plan};
use super::{Compute, Preparation};
use crate::data::{Attention, Picture};
use crate::error::Result;

pub struct Cpu;

impl Cpu {
    /// The vector instructions that this machine's kernels use.
    pub fn instructions() -> &'static str {
        #[multiversion(targets("x86_64+avx512f+avx512bw", "x86_64+avx2", "aarch64+neon"))]
        fn chosen() -> &'static str {
            multiversion::target::match_target! {
                "x86_64+avx512f" => "AVX-512",
                "x86_64+avx2" => "AVX2",
                "aarch64+neon" => "NEON",
                _ => "portable",
            }
        }
        chosen()
    }
}

impl Compute for Cpu {
    fn attention(&self, maps: &[&Attention], out: &mut [f32]) -> Result<()> {
        out.fill(0.0);
        for (index, map) in maps.iter().enumerate().filter(|(_, map)| !map.marks.is_empty()) {
            draw(map, &mut out[index * map.size.area()..][..map.size.area()]);
        }
        Ok(())
    }

    fn prepare(&self, picture: &Picture, how: &Preparation, out: &mut [f32]) -> Result<()> {
        picture.read(|layout, planes| {
            let plan = Plan::new(layout, picture, how);
            resample(&plan, layout.channels.map(|channel| planes[channel.plane]), out);
        })
    }
}

/// Adds one outer product for each mark.
#[multiversion(targets("x86_64+avx512f+avx512bw", "x86_64+avx2", "aarch64+neon"))]
fn draw(map: &Attention, out: &mut [f32]) {
    let gaussian = Gaussian::new(map.sigma, map.frame);
    let gain = gaussian.gain(map);
    let (mut across, mut down) = (Vec::new(), Vec::new());
    for &[x, y] in &*map.marks {
        let columns = gaussian.shares(x, map.frame.width, map.size.width, &mut across);
        let rows = gaussian.shares(y, map.frame.height, map.size.height, &mut down);
        for (row, share) in rows.zip(&down) {
            let weight = share * gain;
            for (cell, share) in out[row * map.size.width as usize..][columns.clone()].iter_mut().zip(&across)
            {
                let sum = *cell + weight * share;
                *cell = if sum < 1.0 { sum } else { 1.0 };
            }
        }
    }
}

/// For each output pixel along one axis, the values that it averages.
struct Taps {
    first: Vec<usize>,
    /// `count` for each output pixel.
    weights: Vec<f32>,
    count: usize,
}

impl Taps {
    fn new(channel: &ChannelPlan, axis: usize, outputs: usize) -> Self {
        let length = channel.size[axis] as usize;
        let count = (channel.span[axis].ceil() as usize + 1).min(length);
        let mut taps =
            Self { first: Vec::with_capacity(outputs), weights: Vec::with_capacity(outputs * count), count };
        for output in 0..outputs {
            let start = channel.start[axis] + output as f32 * channel.pitch[axis];
            let (low, high) = (start.max(0.0), (start + channel.span[axis]).min(length as f32));
            let first = (low as usize).min(length - count);
            let covered =
                |at: usize| (high.min(at as f32 + 1.0) - low.max(at as f32)).max(0.0) / (high - low);
            taps.first.push(first);
            taps.weights.extend((first..first + count).map(covered));
        }
        taps
    }
}

/// Makes one row at a time, so that nothing the size of the picture is ever written.
#[multiversion(targets("x86_64+avx512f+avx512bw", "x86_64+avx2", "aarch64+neon"))]
fn resample(plan: &Plan, planes: [&[u8]; 3], out: &mut [f32]) {
    let [width, height] = plan.size.map(|side| side as usize);
    let taps = plan.channels.map(|channel| (Taps::new(&channel, 0, width), Taps::new(&channel, 1, height)));
    let mut sums = Vec::new();
    let mut stored = [(); 3].map(|()| vec![0.0_f32; width]);
    let mut line = vec![0.0_f32; width];
    for y in 0..height {
        for (((channel, plane), (across, down)), means) in
            plan.channels.iter().zip(planes).zip(&taps).zip(&mut stored)
        {
            let (step, left) = (channel.step as usize, across.first[0]);
            sums.clear();
            sums.resize((across.first[width - 1] + across.count - 1 - left) * step + 1, 0.0_f32);
            let weights = &down.weights[y * down.count..][..down.count];
            for (row, &weight) in (down.first[y]..).zip(weights).filter(|(_, weight)| **weight > 0.0) {
                let values = &plane[channel.offset as usize + row * channel.stride as usize + left * step..];
                for (sum, &value) in sums.iter_mut().zip(values) {
                    *sum += weight * f32::from(value);
                }
            }
            for ((mean, first), weights) in
                means.iter_mut().zip(&across.first).zip(across.weights.chunks_exact(across.count))
            {
                let sums = &sums[(first - left) * step..];
                *mean = weights.iter().enumerate().map(|(tap, weight)| weight * sums[tap * step]).sum();
            }
        }
        let down = if plan.mirror[1] == 1 { height - 1 - y } else { y };
        for (channel, out) in out.chunks_exact_mut(width * height).enumerate() {
            let (mix, scale, offset) = (plan.colour[channel], plan.scale[channel], plan.offset[channel]);
            for (((value, a), b), c) in line.iter_mut().zip(&stored[0]).zip(&stored[1]).zip(&stored[2]) {
                *value = (mix[0] * a + mix[1] * b + mix[2] * c + mix[3]).clamp(0.0, 255.0) * scale + offset;
            }
            if plan.mirror[0] == 1 {
                line.reverse();
            }
            if plan.transpose == 1 {
                out[down..].iter_mut().step_by(height).zip(&line).for_each(|(out, value)| *out = *value);
            } else {
                out[down * width..][..width].copy_from_slice(&line);
            }
        }
    }
}
