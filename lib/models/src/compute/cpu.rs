//! The CPU back end. Its inner loops are compiled for several instruction sets, one of which is
//! chosen at run time. None fuses or reorders arithmetic, so all give the same bits.

use multiversion::multiversion;
use scanpath_engine::data::{Attention, Picture};
use scanpath_engine::error::Result;

use super::gaussian::Gaussian;
use super::plan::{ChannelPlan, Plan};
use super::{Compute, Preparation};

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

const LANES: usize = 8;

/// Adds one outer product for each mark.
#[multiversion(targets("x86_64+avx512f+avx512bw", "x86_64+avx2", "aarch64+neon"))]
fn draw(map: &Attention, out: &mut [f32]) {
    let gaussian = Gaussian::shared(map.sigma, map.frame);
    let gain = gaussian.gain(map);
    let width = map.size.width as usize;
    let mut across = Vec::with_capacity(width + LANES);
    let mut down = Vec::with_capacity(map.size.height as usize);
    for &[x, y] in &*map.marks {
        let columns = gaussian.shares(x, map.frame.width, map.size.width, &mut across);
        let rows = gaussian.shares(y, map.frame.height, map.size.height, &mut down);
        // Zeros fill up the last vector, as far as the row has room.
        across.resize(across.len().next_multiple_of(LANES).min(width - columns.start), 0.0);
        let (vectors, rest) = across.as_chunks::<LANES>();
        for (row, share) in rows.zip(&down) {
            let add = |cell: f32, across: f32| {
                let sum = cell + share * gain * across;
                if sum < 1.0 { sum } else { 1.0 }
            };
            let (cells, last) = out[row * width + columns.start..][..across.len()].as_chunks_mut::<LANES>();
            for (cells, vector) in cells.iter_mut().zip(vectors) {
                *cells = std::array::from_fn(|lane| add(cells[lane], vector[lane]));
            }
            last.iter_mut().zip(rest).for_each(|(cell, across)| *cell = add(*cell, *across));
        }
    }
}

/// For each output pixel along one axis, the values that it averages.
struct Taps {
    first: Vec<usize>,
    /// The weights, `count` of them for each output pixel.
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
            let low = start.max(0.0);
            let high = (start + channel.span[axis]).min(length as f32);
            let first = (low as usize).min(length - count);
            let covered =
                |at: usize| (high.min(at as f32 + 1.0) - low.max(at as f32)).max(0.0) / (high - low);
            taps.first.push(first);
            taps.weights.extend((first..first + count).map(covered));
        }
        taps
    }
}

/// Output rows are made this many at a time, side by side in a vector.
const BAND: usize = 8;
type Column = [f32; BAND];

/// Sums the rows that output row `y` covers, from the channel's value `left` on.
#[inline(always)]
fn sum_down(channel: &ChannelPlan, plane: &[u8], down: &Taps, y: usize, left: usize, sums: &mut [f32]) {
    let length = sums.len();
    let start = channel.offset as usize + left * channel.step as usize;
    let weights = &down.weights[y * down.count..][..down.count];
    let line = |row: usize| &plane[start + row * channel.stride as usize..][..length];
    let mut rows = (down.first[y]..).zip(weights).filter(|(_, weight)| **weight > 0.0);
    sums.fill(0.0);
    // Two rows at once, which halves the traffic through `sums`.
    while let Some((row, &weight)) = rows.next() {
        let (next, &next_weight) = rows.next().unwrap_or((row, &0.0));
        for ((sum, &value), &next) in sums.iter_mut().zip(line(row)).zip(line(next)) {
            *sum = *sum + weight * f32::from(value) + next_weight * f32::from(next);
        }
    }
}

/// Averages `columns`, which begin at the first tap, into one for each output pixel.
#[inline(always)]
fn sum_across(columns: &[Column], across: &Taps, means: &mut [Column]) {
    for ((mean, first), weights) in
        means.iter_mut().zip(&across.first).zip(across.weights.chunks_exact(across.count))
    {
        let mut sum = [0.0; BAND];
        for (column, weight) in columns[first - across.first[0]..][..weights.len()].iter().zip(weights) {
            sum = std::array::from_fn(|row| sum[row] + weight * column[row]);
        }
        *mean = sum;
    }
}

/// Makes one band of rows at a time, so that nothing the size of the picture is ever written.
#[multiversion(targets("x86_64+avx512f+avx512bw", "x86_64+avx2", "aarch64+neon"))]
fn resample(plan: &Plan, planes: [&[u8]; 3], out: &mut [f32]) {
    let [width, height] = plan.size.map(|side| side as usize);
    let taps = plan.channels.map(|channel| (Taps::new(&channel, 0, width), Taps::new(&channel, 1, height)));
    let mut rows = [const { Vec::new() }; BAND];
    let mut columns = Vec::<Column>::new();
    let mut stored = [(); 3].map(|()| vec![[0.0_f32; BAND]; width]);
    let mut band = vec![[0.0_f32; BAND]; width];
    for top in (0..height).step_by(BAND) {
        for (((channel, plane), (across, down)), means) in
            plan.channels.iter().zip(planes).zip(&taps).zip(&mut stored)
        {
            let step = channel.step as usize;
            let left = across.first[0];
            let count = across.first[width - 1] + across.count - left;
            for (y, sums) in (top..).zip(&mut rows) {
                sums.resize((count - 1) * step + 1, 0.0_f32);
                sum_down(channel, plane, down, y.min(height - 1), left, sums);
                if step > 1 {
                    (1..count).for_each(|x| sums[x] = sums[x * step]);
                }
            }
            columns.resize(columns.len().max(count), [0.0; BAND]);
            let [a, b, c, d, e, f, g, h] = &rows;
            let a = &a[..count];
            let b = &b[..count];
            let c = &c[..count];
            let d = &d[..count];
            let e = &e[..count];
            let f = &f[..count];
            let g = &g[..count];
            let h = &h[..count];
            for (x, column) in (0..count).zip(&mut columns[..count]) {
                *column = [a[x], b[x], c[x], d[x], e[x], f[x], g[x], h[x]];
            }
            sum_across(&columns, across, means);
        }
        for (channel, out) in out.chunks_exact_mut(width * height).enumerate() {
            let mix = plan.colour[channel];
            let scale = plan.scale[channel];
            let offset = plan.offset[channel];
            let values = band.as_flattened_mut();
            let [a, b, c] = stored.each_ref().map(|means| means.as_flattened());
            for (((value, a), b), c) in values.iter_mut().zip(a).zip(b).zip(c) {
                *value = (mix[0] * a + mix[1] * b + mix[2] * c + mix[3]).clamp(0.0, 255.0) * scale + offset;
            }
            if plan.mirror[0] == 1 {
                band.reverse();
            }
            for (row, y) in (0..BAND).zip(top..height) {
                let down = if plan.mirror[1] == 1 { height - 1 - y } else { y };
                if plan.transpose == 1 {
                    out[down..]
                        .iter_mut()
                        .step_by(height)
                        .zip(&band)
                        .for_each(|(out, column)| *out = column[row]);
                } else {
                    out[down * width..][..width]
                        .iter_mut()
                        .zip(&band)
                        .for_each(|(out, column)| *out = column[row]);
                }
            }
        }
    }
}
