//! The CUDA back end: what each kernel is given, apart from what launches it.

mod gpu;
#[cfg(test)]
mod host;
pub mod nvrtc;

use std::ops::Range;

use bytemuck::{bytes_of, cast_slice, cast_slice_mut};
pub use gpu::Gpu;

use super::gaussian::Gaussian;
use super::plan::Plan;
use super::{Compute, Preparation, Prepared, rgb};
use scanpath_engine::data::{Attention, Picture, Size};
use scanpath_engine::error::Result;

pub struct Kernel {
    pub name: &'static str,
    source: &'static str,
    /// The columns and rows that one thread makes.
    tile: [u32; 2],
    /// The threads of a block, across and down.
    block: [u32; 2],
}

const ATTENTION: Kernel = Kernel {
    name: "attention",
    source: include_str!("../../../kernels/attention.cu"),
    tile: [4, 4],
    block: [8, 16],
};
const PREPARE: Kernel = Kernel {
    name: "prepare",
    source: include_str!("../../../kernels/prepare.cu"),
    tile: [1, 1],
    block: [32, 4],
};
pub const KERNELS: [Kernel; 2] = [ATTENTION, PREPARE];

/// CUDA allows no more blocks than this along a grid's third axis.
const MOST_MAPS: usize = 65_535;

/// One launch. A kernel's parameters are its output, then `buffers`, then `numbers`.
pub struct Launch<'a> {
    kernel: &'a Kernel,
    /// The columns, rows and frames of its output.
    extent: [u32; 3],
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

    fn block(&self) -> [u32; 3] {
        [self.kernel.block[0], self.kernel.block[1], 1]
    }

    fn grid(&self) -> [u32; 3] {
        let Kernel { tile, block, .. } = self.kernel;
        let blocks = |axis: usize| self.extent[axis].div_ceil(tile[axis] * block[axis]);
        [blocks(0), blocks(1), self.extent[2]]
    }
}

pub trait Launcher: Send + Sync {
    fn launch(&self, launch: &Launch, out: &mut [u8]) -> Result<()>;

    /// Leaves the `length` values of the output where they are made.
    fn launch_and_keep(&self, launch: &Launch, length: usize) -> Result<Prepared> {
        let mut values = vec![0.0; length];
        self.launch(launch, cast_slice_mut(&mut values)).map(|()| Prepared::OnHost(values))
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
                extent: [size.width, size.height, batch.len() as u32],
                buffers: &[
                    &marks,
                    &[cast_slice(&first_mark)],
                    &[cast_slice(&gains)],
                    &[cast_slice(&gaussian.integral)],
                ],
                numbers: &[gaussian.radius as u32, frame.width, frame.height, size.width, size.height],
            };
            let values = out.split_off_mut(..batch.len() * size.area()).expect("`out` fits the maps");
            self.0.launch(&launch, cast_slice_mut(values))?;
        }
        Ok(())
    }

    fn prepare(&self, picture: &Picture, how: &Preparation, out: &mut [f32]) -> Result<()> {
        assert_eq!(out.len(), 3 * how.size.area(), "the kernel writes three whole planes");
        preparing(picture, how, Form::Planes, |launch| self.0.launch(launch, cast_slice_mut(out)))
    }

    fn prepare_and_keep(&self, picture: &Picture, how: &Preparation) -> Result<Prepared> {
        preparing(picture, how, Form::Planes, |launch| self.0.launch_and_keep(launch, 3 * how.size.area()))
    }

    /// The kernel rounds and packs too, which leaves a quarter as much to copy back.
    fn rgb_into(&self, picture: &Picture, size: Size, out: &mut [u8]) -> Result<()> {
        assert_eq!(out.len(), 3 * size.area(), "the kernel writes every pixel");
        if rgb::convert(picture, size, out)? {
            return Ok(());
        }
        let how = Preparation::plain(picture.size().into(), size);
        preparing(picture, &how, Form::Packed, |launch| self.0.launch(launch, out))
    }
}

/// What the `prepare` kernel writes. The number is its `packed` parameter.
enum Form {
    Planes = 0,
    Packed = 1,
}

fn preparing<T>(
    picture: &Picture,
    how: &Preparation,
    form: Form,
    launch: impl FnOnce(&Launch) -> Result<T>,
) -> Result<T> {
    picture.read(|layout, planes| {
        let mut plan = Plan::new(layout, picture, how);
        // Copying takes far longer than the kernel does, so only the rows that it reads are sent.
        let mut parts = Vec::new();
        let mut sent = 0;
        for (index, plane) in planes.iter().enumerate() {
            let own = || (0..3).filter(move |&channel| layout.channels[channel].plane == index);
            let needed = own().map(|channel| plan.channels[channel].bytes_read(plan.size[1]));
            let Some(needed) = needed.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)) else { continue };
            // An offset may wrap below zero, and the kernel reads it as signed.
            for channel in own() {
                let offset = &mut plan.channels[channel].offset;
                *offset = (*offset + sent).wrapping_sub(needed.start as u32);
            }
            sent += needed.len() as u32;
            parts.push(&plane[needed]);
        }
        launch(&Launch {
            kernel: &PREPARE,
            extent: [plan.size[0], plan.size[1], 1],
            buffers: &[&parts, &[bytes_of(&plan)]],
            numbers: &[form as u32],
        })
    })?
}
