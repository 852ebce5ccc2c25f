//! Frames that NVIDIA's decoders leave in the GPU's memory. The names here are those of gstcudamemory.h.

use std::mem::MaybeUninit;
use std::ops::Range;

use gst::ffi;
use gstreamer as gst;

const MEMORY_TYPE_NAME: &str = "gst.cuda.memory";
const MAP_CUDA: ffi::GstMapFlags = ffi::GST_MAP_FLAG_LAST << 1;
/// From GStreamer 1.24 on, this marks a frame that the GPU may still be writing.
const TRANSFER_NEED_SYNC: u32 = ffi::GST_MEMORY_FLAG_LAST << 2;

/// Pictures in a GPU's memory if the decoder offers those, or else in the host's.
pub fn wherever_they_are_decoded() -> gst::Caps {
    "video/x-raw(memory:CUDAMemory); video/x-raw".parse().expect("these are caps")
}

fn wait_until_written(memory: &gst::MemoryRef) -> Result<(), libloading::Error> {
    type Sync = unsafe extern "C" fn(*mut ffi::GstMemory);
    // SAFETY: this library has made `memory`, so it is loaded already, and the function takes such memory.
    unsafe {
        if (*memory.as_ptr()).mini_object.flags & TRANSFER_NEED_SYNC != 0 {
            let library = libloading::Library::new("libgstcuda-1.0.so.0")?;
            library.get::<Sync>("gst_cuda_memory_sync")?(memory.as_mut_ptr());
        }
    }
    Ok(())
}

/// Where the bytes of `buffer` are in a GPU's memory, if they are there. They stay for as long as it lives.
pub fn addresses_of(buffer: &gst::BufferRef) -> Option<Range<usize>> {
    let memory = (buffer.n_memory() == 1).then(|| buffer.peek_memory(0))?;
    if !memory.is_type(MEMORY_TYPE_NAME) {
        return None;
    }
    wait_until_written(memory).ok()?;
    let mut map = MaybeUninit::<ffi::GstMapInfo>::uninit();
    // SAFETY: a map that succeeds fills `map`, and the address in it is not read here.
    unsafe {
        if ffi::gst_memory_map(memory.as_mut_ptr(), map.as_mut_ptr(), ffi::GST_MAP_READ | MAP_CUDA) == 0 {
            return None;
        }
        let start = map.assume_init_ref().data as usize;
        ffi::gst_memory_unmap(memory.as_mut_ptr(), map.as_mut_ptr());
        Some(start..start + memory.size())
    }
}
