//! The CUDA back end: what each kernel is given, apart from what launches it.

mod gpu;
#[cfg(test)]
mod host;
pub mod nvrtc;

use std::collections::BTreeSet;
use std::ops::Range;

use bytemuck::{bytes_of, cast_slice, cast_slice_mut};
pub use gpu::Gpu;

use super::gaussian::Gaussian;
use super::plan::Plan;
use super::{Compute, Preparation, Prepared, rgb};
use scanpath_engine::data::{Attention, Layout, OnGpu, OwnedPixels, Picture, Pixels, Size};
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

/// An input of a kernel, made of parts that are put end to end.
enum Buffer<'a> {
    OnHost(&'a [&'a [u8]]),
    /// By their addresses. Only a launch's first buffer may be of this kind.
    OnGpu(&'a [Range<usize>]),
}

impl Buffer<'_> {
    fn length(&self) -> usize {
        match self {
            Self::OnHost(parts) => parts.iter().map(|part| part.len()).sum(),
            Self::OnGpu(parts) => parts.iter().map(Range::len).sum(),
        }
    }
}

/// One launch. A kernel's parameters are its output, then `buffers`, then `numbers`.
pub struct Launch<'a> {
    kernel: &'a Kernel,
    /// The columns, rows and frames of its output.
    extent: [u32; 3],
    buffers: &'a [Buffer<'a>],
    numbers: &'a [u32],
}

impl Launch<'_> {
    /// Where each buffer lies when all are packed into one. None is empty, and each is aligned for any type.
    fn places(&self) -> impl Iterator<Item = Range<usize>> {
        self.buffers.iter().scan(0, |end, buffer| {
            let start = *end;
            *end = (start + 1 + buffer.length()).next_multiple_of(256);
            Some(start..*end)
        })
    }

    /// Puts the buffers that are on the host in their places, and gives where the first of them begins.
    fn pack(&self, packed: &mut [u8]) -> usize {
        let mut first = packed.len();
        for (buffer, place) in self.buffers.iter().zip(self.places()) {
            let Buffer::OnHost(parts) = buffer else { continue };
            first = first.min(place.start);
            let mut rest = &mut packed[place];
            parts.iter().for_each(|part| {
                rest.split_off_mut(..part.len()).expect("it has room").copy_from_slice(part)
            });
        }
        first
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

    /// The same for an output that is an RGB picture of `size`.
    fn launch_for_pixels(&self, launch: &Launch, size: Size) -> Result<Box<dyn Pixels>> {
        let mut bytes = vec![0; 3 * size.area()];
        self.launch(launch, &mut bytes)?;
        Ok(Box::new(OwnedPixels::rgb(size, bytes)))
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
                    Buffer::OnHost(&marks),
                    Buffer::OnHost(&[cast_slice(&first_mark)]),
                    Buffer::OnHost(&[cast_slice(&gains)]),
                    Buffer::OnHost(&[cast_slice(&gaussian.integral)]),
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

    fn scaled(&self, picture: &Picture, size: Size) -> Result<Box<dyn Pixels>> {
        let how = Preparation::plain(picture.size().into(), size);
        preparing(picture, &how, Form::Packed, |launch| self.0.launch_for_pixels(launch, size))
    }

    /// The kernel rounds and packs too, which leaves a quarter as much to copy back.
    fn rgb_into(&self, picture: &Picture, size: Size, out: &mut [u8]) -> Result<()> {
        assert_eq!(out.len(), 3 * size.area(), "the kernel writes every pixel");
        let picture = &picture.loaded()?;
        if picture.on_gpu().is_none() && rgb::convert(picture, size, out)? {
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

/// The plan for `picture`, and the bytes that it reads, each with the number of its plane. Copying takes far
/// longer than the kernel does, so only the rows that are needed are sent.
fn plan_and_parts(
    layout: &Layout,
    picture: &Picture,
    how: &Preparation,
) -> (Plan, Vec<(usize, Range<usize>)>) {
    let mut plan = Plan::new(layout, picture, how);
    let mut parts = Vec::new();
    let mut sent = 0;
    for plane in BTreeSet::from(layout.channels.map(|channel| channel.plane)) {
        let own = || (0..3).filter(move |&channel| layout.channels[channel].plane == plane);
        let needed = own().map(|channel| plan.channels[channel].bytes_read(plan.size[1]));
        let needed = needed.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).expect("it has a channel");
        // An offset may wrap below zero, and the kernel reads it as signed.
        for channel in own() {
            let offset = &mut plan.channels[channel].offset;
            *offset = (*offset + sent).wrapping_sub(needed.start as u32);
        }
        sent += needed.len() as u32;
        parts.push((plane, needed));
    }
    (plan, parts)
}

fn preparing<T>(
    picture: &Picture,
    how: &Preparation,
    form: Form,
    launch: impl FnOnce(&Launch) -> Result<T>,
) -> Result<T> {
    let launch_on = |pixels: Buffer, plan: Plan| {
        launch(&Launch {
            kernel: &PREPARE,
            extent: [plan.size[0], plan.size[1], 1],
            buffers: &[pixels, Buffer::OnHost(&[bytes_of(&plan)])],
            numbers: &[form as u32],
        })
    };
    let picture = &picture.loaded()?;
    if let Some(OnGpu { layout, planes }) = picture.on_gpu() {
        let (plan, parts) = plan_and_parts(&layout, picture, how);
        let addresses = parts.into_iter().map(|(plane, part)| {
            assert!(part.end <= planes[plane].len(), "a layout stays within its planes");
            planes[plane].start + part.start..planes[plane].start + part.end
        });
        return launch_on(Buffer::OnGpu(&Vec::from_iter(addresses)), plan);
    }
    picture.read(|layout, planes| {
        let (plan, parts) = plan_and_parts(layout, picture, how);
        let bytes = parts.into_iter().map(|(plane, part)| &planes[plane][part]);
        launch_on(Buffer::OnHost(&Vec::from_iter(bytes)), plan)
    })?
}
