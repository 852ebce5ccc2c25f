//! Runs the kernels' own source on the host, so that their indexing is tested without a GPU.

use std::ffi::c_void;
use std::process::Command;

use libloading::Library;
use scanpath_engine::data::{Attention, Size};
use scanpath_engine::error::{Error, Result};

use super::{ATTENTION, Kernel, Kernels, Launch, Launcher, PREPARE};
use crate::compute::{Compute, agreement};

/// Words of all ones around each buffer: a stray read gets NaN or 255, and a stray write shows.
const GUARD: usize = 1 << 16;

struct Host(Library);

impl Host {
    /// Builds `kernel`, with the first of `edit` replaced by the second.
    fn build(kernel: &Kernel, edit: Option<(&str, &str)>) -> Kernels<Self> {
        let folder = tempfile::tempdir().unwrap();
        let source = folder.path().join("kernel.cpp");
        let library = folder.path().join("kernel.so");
        assert!(edit.is_none_or(|(from, _)| kernel.source.contains(from)), "{edit:?} changes nothing");
        let text = edit.map_or(kernel.source.to_owned(), |(from, to)| kernel.source.replace(from, to));
        let shim = include_str!("../../../kernels/host.h");
        std::fs::write(&source, format!("{shim}\n{text}\nHOST_ENTRY({})", kernel.name)).unwrap();
        // NVRTC fuses multiplications with additions, which rounds differently, so this build does too.
        let fuses = cfg!(target_arch = "x86_64").then_some("-march=native");
        let flags = "-std=c++17 -O2 -Wall -Werror -Wno-unknown-pragmas -ffp-contract=fast -shared -fPIC -o";
        assert!(
            Command::new("c++")
                .args(fuses)
                .args(flags.split(' '))
                .args([&library, &source])
                .status()
                .expect("a C++ compiler")
                .success()
        );
        // SAFETY: the library has just been built from source that has no initialisers.
        Kernels(Self(unsafe { Library::new(&library) }.unwrap()))
    }
}

fn guarded(bytes: &[u8]) -> Vec<u32> {
    let mut words = vec![u32::MAX; 2 * GUARD + bytes.len().div_ceil(4)];
    bytemuck::cast_slice_mut(&mut words[GUARD..])[..bytes.len()].copy_from_slice(bytes);
    words
}

impl Launcher for Host {
    fn launch(&self, launch: &Launch, out: &mut [u8]) -> Result<()> {
        assert!(launch.grid()[1..].iter().all(|&blocks| blocks <= 65_535), "CUDA refuses such a grid");
        let mut buffers = vec![guarded(&vec![u8::MAX; out.len()])];
        let mut packed = vec![u8::MAX; launch.places().last().unwrap().end];
        launch.pack(&mut packed);
        buffers.extend(launch.places().map(|place| guarded(&packed[place])));
        let pointers: Vec<*mut u32> =
            buffers.iter_mut().map(|buffer| buffer.as_mut_ptr().wrapping_add(GUARD)).collect();
        let mut arguments: Vec<*const c_void> =
            pointers.iter().map(|pointer| std::ptr::from_ref(pointer).cast()).collect();
        arguments.extend(launch.numbers.iter().map(|number| std::ptr::from_ref(number).cast::<c_void>()));
        type Entry = unsafe extern "C" fn(&[u32; 3], &[u32; 3], *const *const c_void, usize) -> bool;
        // SAFETY: this is the signature in kernels/host.h, and each argument outlives the call.
        let fits = unsafe {
            self.0.get::<Entry>("host_launch").unwrap()(
                &launch.grid(),
                &launch.block(),
                arguments.as_ptr(),
                arguments.len(),
            )
        };
        assert!(fits, "the kernel takes another number of arguments");

        let (before, rest) = bytemuck::cast_slice::<_, u8>(&buffers[0]).split_at(4 * GUARD);
        let (written, after) = rest.split_at(out.len());
        out.copy_from_slice(written);
        let intact = before.iter().chain(after).all(|&byte| byte == u8::MAX);
        if intact { Ok(()) } else { Err(Error::failed("the kernel wrote outside its output")) }
    }
}

#[test]
fn the_attention_kernel_agrees_with_the_cpu() {
    agreement::attention(&Host::build(&ATTENTION, None)).unwrap();
}

#[test]
fn the_prepare_kernel_agrees_with_the_cpu() {
    agreement::prepare_small(&Host::build(&PREPARE, None)).unwrap();
}

#[test]
fn more_maps_than_a_grid_holds_are_drawn() {
    let size = Size::new(1, 1);
    let map = Attention::new(vec![[0, 0]], size, 1.0, size);
    let mut values = vec![0.0; 70_000];
    Host::build(&ATTENTION, None).attention(&vec![&map; values.len()], &mut values).unwrap();
    assert!(values.iter().all(|value| (value - 1.0).abs() < 1e-4));
}

#[test]
fn planted_indexing_bugs_are_caught() {
    for bug in [
        ("y + row >= height", "y + row > height"),
        ("x + column < width", "x + column <= width"),
        ("first.whole <= mark + radius", "last.whole <= mark + radius / 2"),
        ("marks[2 * mark]", "marks[mark]"),
        ("max(whole + 1, 0)", "whole + 1"),
    ] {
        assert!(agreement::attention(&Host::build(&ATTENTION, Some(bug))).is_err(), "{bug:?}");
    }
    for bug in [
        ("across * height + down", "across * width + down"),
        ("row * c.stride", "row * c.width * c.step"),
        ("column += RUN", "column += RUN + 1"),
        ("pixel * 3 + channel", "pixel * 3 + 2 - channel"),
    ] {
        assert!(agreement::prepare_small(&Host::build(&PREPARE, Some(bug))).is_err(), "{bug:?}");
    }
}
