//! The CUDA back end: what each kernel is given, apart from what launches it.

mod gpu;
#[cfg(test)]
mod host;
pub mod nvrtc;

use std::ops::Range;

use bytemuck::{bytes_of, cast_slice};
pub use gpu::Gpu;

use super::gaussian::Gaussian;
use super::plan::Plan;
use super::{Compute, Preparation, Prepared};
use crate::data::{Attention, Picture};
use crate::error::Result;

pub struct Kernel {
    pub name: &'static str,
    source: &'static str,
}

const ATTENTION: Kernel = Kernel { name: "attention", source: include_str!("../../../kernels/attention.cu") };
const PREPARE: Kernel = Kernel { name: "prepare", source: include_str!("../../../kernels/prepare.cu") };
pub const KERNELS: [Kernel; 2] = [ATTENTION, PREPARE];

const BLOCK: [u32; 3] = [32, 8, 1];
/// CUDA allows no more blocks than this along a grid's third axis.
const MOST_MAPS: usize = 65_535;

/// One launch. A kernel's parameters are its output, then `buffers`, then `numbers`.
pub struct Launch<'a> {
    kernel: &'a Kernel,
    /// At least this many threads run on each axis.
    threads: [u32; 3],
    /// Each is made of parts that are put end to end.
    buffers: &'a [&'a [&'a [u8]]],
    numbers: &'a [u32],
}

impl Launch<'_> {
    /// Where each buffer lies when all are packed into one. None is empty, and each is aligned for any type.
    fn places(&self) -> impl Iterator<Item = Range<usize>> {
        self.buffers.iter().scan(0, |end, parts| {
            let start = *end;
            *end = (start + 1 + parts.iter().map(|part| part.len()).sum::<usize>()).next_multiple_of(256);
            Some(start..*end)
        })
    }

    fn pack(&self, packed: &mut [u8]) {
        for (parts, place) in self.buffers.iter().zip(self.places()) {
            let mut rest = &mut packed[place];
            parts.iter().for_each(|part| {
                rest.split_off_mut(..part.len()).expect("it has room").copy_from_slice(part)
            });
        }
    }

    fn grid(&self) -> [u32; 3] {
        [0, 1, 2].map(|axis| self.threads[axis].div_ceil(BLOCK[axis]))
    }
}

pub trait Launcher: Send + Sync {
    fn launch(&self, launch: &Launch, out: &mut [f32]) -> Result<()>;

    /// Leaves the `length` values of the output where they are made.
    fn launch_and_keep(&self, launch: &Launch, length: usize) -> Result<Prepared> {
        let mut values = vec![0.0; length];
        self.launch(launch, &mut values).map(|()| Prepared::OnHost(values))
    }
}

pub struct Kernels<L>(pub L);

impl<L: Launcher> Compute for Kernels<L> {
    fn attention(&self, maps: &[&Attention], mut out: &mut [f32]) -> Result<()> {
        // One launch, unless the video changes its size among these frames.
        let alike = maps.chunk_by(|a, b| (a.frame, a.sigma) == (b.frame, b.sigma));
        for batch in alike.flat_map(|maps| maps.chunks(MOST_MAPS)) {
            let Attention { frame, sigma, size, .. } = *batch[0];
            let gaussian = Gaussian::shared(sigma, frame);
            let gains: Vec<f32> = batch.iter().map(|map| gaussian.gain(map)).collect();
            let marks: Vec<&[u8]> = batch.iter().map(|map| cast_slice(&map.marks)).collect();
            let mut first_mark = vec![0_u32];
            for (index, map) in batch.iter().enumerate() {
                first_mark.push(first_mark[index] + map.marks.len() as u32);
            }
            let launch = Launch {
                kernel: &ATTENTION,
                threads: [size.width, size.height, batch.len() as u32],
                buffers: &[
                    &marks,
                    &[cast_slice(&first_mark)],
                    &[cast_slice(&gains)],
                    &[cast_slice(&gaussian.integral)],
                ],
                numbers: &[gaussian.radius as u32, frame.width, frame.height, size.width, size.height],
            };
            self.0.launch(
                &launch,
                out.split_off_mut(..batch.len() * size.area()).expect("`out` fits the maps"),
            )?;
        }
        Ok(())
    }

    fn prepare(&self, picture: &Picture, how: &Preparation, out: &mut [f32]) -> Result<()> {
        assert_eq!(out.len(), 3 * how.size.area(), "the kernel writes three whole planes");
        preparing(picture, how, |launch| self.0.launch(launch, out))
    }

    fn prepare_and_keep(&self, picture: &Picture, how: &Preparation) -> Result<Prepared> {
        preparing(picture, how, |launch| self.0.launch_and_keep(launch, 3 * how.size.area()))
    }
}

fn preparing<T>(
    picture: &Picture,
    how: &Preparation,
    launch: impl FnOnce(&Launch) -> Result<T>,
) -> Result<T> {
    picture.read(|layout, planes| {
        let mut plan = Plan::new(layout, picture, how);
        for (planned, channel) in plan.channels.iter_mut().zip(layout.channels) {
            planned.offset += planes[..channel.plane].iter().map(|plane| plane.len() as u32).sum::<u32>();
        }
        let threads = [plan.size[0], plan.size[1], 1];
        launch(&Launch { kernel: &PREPARE, threads, buffers: &[planes, &[bytes_of(&plan)]], numbers: &[] })
    })?
}
