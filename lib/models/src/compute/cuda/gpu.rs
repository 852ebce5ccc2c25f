//! Launches kernels on a GPU through the CUDA driver.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use cudarc::driver::{
    CudaContext, CudaEvent, CudaFunction, CudaSlice, CudaStream, DevicePtr, DriverError, LaunchConfig,
    PinnedHostSlice, PushKernelArg, result, sys,
};
use scanpath_engine::data::{Layout, OnGpu, Pixels, Size};
use scanpath_engine::error::{Error, Result};
use scanpath_engine::locks::lock;

use super::{Buffer, KERNELS, Launch, Launcher, nvrtc};
use crate::compute::Prepared;

/// How many threads can copy to and from one GPU at once.
const QUEUES: usize = 4;

pub struct Gpu {
    pub name: String,
    index: usize,
    functions: HashMap<&'static str, CudaFunction>,
    /// The queue for results that stay on the GPU. Models run on its stream.
    shared: Mutex<Queue>,
    /// The queues for results that are copied back to the host, which need not wait for a model.
    queues: Vec<Mutex<Queue>>,
}

/// A stream, with buffers that are kept from one launch to the next.
struct Queue {
    stream: Arc<CudaStream>,
    /// The pinned host buffer, which the GPU reads by DMA, and its copy in device memory.
    input: Option<(PinnedHostSlice<u8>, CudaSlice<u8>)>,
    /// The end of the last copy from the pinned memory.
    copied: CudaEvent,
    output: Option<CudaSlice<u8>>,
}

fn failed(cause: DriverError) -> Error {
    Error::failed(format!("the CUDA driver reports {:?}", cause.0))
}

impl Queue {
    fn new(context: &Arc<CudaContext>) -> Result<Mutex<Self>, DriverError> {
        let stream = context.new_stream()?;
        let copied = context.new_event(None)?;
        Ok(Mutex::new(Self { stream, input: None, copied, output: None }))
    }

    /// Gathers the buffers of `launch` on the GPU. Those of the host are sent in one copy.
    fn upload(&mut self, launch: &Launch) -> Result<(), DriverError> {
        let length = launch.places().last().map_or(1, |place| place.end);
        self.copied.synchronize()?;
        self.input.take_if(|(pinned, _)| pinned.len() < length);
        let (pinned, uploaded) = match &mut self.input {
            Some(buffers) => buffers,
            none => {
                let room = length.next_power_of_two();
                // SAFETY: any bytes are valid, and the kernel reads none that `pack` does not write.
                none.insert(unsafe { (self.stream.context().alloc_pinned(room)?, self.stream.alloc(room)?) })
            }
        };
        let bytes = &mut pinned.as_mut_slice()?[..length];
        let first = launch.pack(bytes);
        self.stream.memcpy_htod(&bytes[first..], &mut uploaded.slice_mut(first..length))?;
        let Some(Buffer::OnGpu(parts)) = launch.buffers.first() else {
            return self.copied.record(&self.stream);
        };
        // A decoder's memory belongs to another context, so a kernel cannot read it where it is.
        let mut next = uploaded.device_ptr(&self.stream).0;
        for part in *parts {
            // SAFETY: the first place has room for all the parts, and they outlive the wait below.
            unsafe {
                result::memcpy_dtod_async(next, part.start as u64, part.len(), self.stream.cu_stream())
            }?;
            next += part.len() as u64;
        }
        self.stream.synchronize()
    }

    /// Starts the kernel on what was uploaded last, and does not wait for it.
    fn start(
        &self,
        function: &CudaFunction,
        launch: &Launch,
        output: &mut CudaSlice<u8>,
    ) -> Result<(), DriverError> {
        let (_, uploaded) = self.input.as_ref().expect("the upload comes first");
        let buffers = Vec::from_iter(launch.places().map(|place| uploaded.slice(place)));
        let mut call = self.stream.launch_builder(function);
        call.arg(output);
        for buffer in &buffers {
            call.arg(buffer);
        }
        for number in launch.numbers {
            call.arg(number);
        }
        let grid_dim = launch.grid().into();
        let block_dim = launch.block().into();
        // SAFETY: `Kernels` passes what each kernel declares, in buffers of the sizes that it reads and
        // writes. The tests run the same launches on the host, with guards around every buffer.
        unsafe { call.launch(LaunchConfig { grid_dim, block_dim, shared_mem_bytes: 0 }) }.map(drop)
    }

    /// Starts the kernel, and gives the buffer that it will write `length` bytes to.
    fn run(
        &mut self,
        function: &CudaFunction,
        launch: &Launch,
        length: usize,
    ) -> Result<CudaSlice<u8>, DriverError> {
        // Freeing a buffer that is too small needs the context.
        self.stream.context().bind_to_thread()?;
        let mut output = match self.output.take().filter(|output| output.len() >= length) {
            Some(output) => output,
            // SAFETY: each kernel writes all of its output.
            None => unsafe { self.stream.alloc(length) }?,
        };
        self.upload(launch)?;
        self.start(function, launch, &mut output).map(|()| output)
    }

    fn run_into(
        &mut self,
        function: &CudaFunction,
        launch: &Launch,
        out: &mut [u8],
    ) -> Result<(), DriverError> {
        let output = self.run(function, launch, out.len())?;
        self.stream.memcpy_dtoh(&output.slice(..out.len()), out)?;
        self.output = Some(output);
        self.stream.synchronize()
    }
}

impl Gpu {
    /// The major and minor version of the latest CUDA that the driver knows.
    pub fn driver_version() -> Result<(i32, i32)> {
        // SAFETY: this only loads NVIDIA's library, whose initialisers have no preconditions.
        if !unsafe { sys::is_culib_present() } {
            return Err(Error::failed("no NVIDIA GPU driver is installed"));
        }
        let mut version = 0;
        // SAFETY: the library is present, and the call only writes the integer that it is given.
        unsafe { sys::cuDriverGetVersion(&raw mut version) }.result().map_err(failed)?;
        Ok((version / 1000, version % 1000 / 10))
    }

    pub fn driver_major() -> Option<i32> {
        Self::driver_version().ok().map(|(major, _)| major)
    }

    /// How many usable GPUs there are. The error says why there are none.
    pub fn detect() -> Result<usize> {
        let (major, minor) = Self::driver_version()?;
        let needed = nvrtc::cuda_version();
        if (major, minor) < needed {
            return Err(Error::failed(format!(
                "the NVIDIA driver is for CUDA {major}.{minor}; install one for CUDA {}.{} or later",
                needed.0, needed.1
            )));
        }
        match CudaContext::device_count().map_err(failed)? {
            ..=0 => Err(Error::failed("the NVIDIA driver finds no GPU")),
            count => Ok(count as usize),
        }
    }

    pub fn open(index: usize) -> Result<Self> {
        let count = Self::detect()?;
        if index >= count {
            return Err(Error::failed(format!("this machine has {count} GPUs, numbered from 0")));
        }
        let context = CudaContext::new(index).map_err(failed)?;
        // SAFETY: each buffer is used on one stream only, so no events are needed to order its uses.
        unsafe { context.disable_event_tracking() };
        let mut functions = HashMap::new();
        for kernel in &KERNELS {
            let module = context.load_module(nvrtc::compile(kernel)?).map_err(failed)?;
            functions.insert(kernel.name, module.load_function(kernel.name).map_err(failed)?);
        }
        let queue = || Queue::new(&context).map_err(failed);
        let queues = (0..QUEUES).map(|_| queue()).collect::<Result<_>>()?;
        Ok(Self { name: context.name().map_err(failed)?, index, functions, shared: queue()?, queues })
    }

    /// The address of the stream that models share with the kernels.
    pub fn stream(&self) -> usize {
        lock(&self.shared).stream.cu_stream() as usize
    }

    fn free_queue(&self) -> MutexGuard<'_, Queue> {
        let free = self.queues.iter().find_map(|queue| queue.try_lock().ok());
        free.unwrap_or_else(|| lock(&self.queues[0]))
    }

    fn fault(&self, cause: DriverError) -> Error {
        failed(cause).within(format_args!("cuda:{} ({})", self.index, self.name))
    }

    /// The mean time of `times` launches in a row that each write `length` bytes, by the GPU's clock.
    pub fn time(&self, launch: &Launch, length: usize, times: u32) -> Result<std::time::Duration> {
        let function = &self.functions[launch.kernel.name];
        let mut queue = self.free_queue();
        let timed = Some(sys::CUevent_flags::CU_EVENT_DEFAULT);
        let mut millis = || {
            let mut output = queue.run(function, launch, length)?;
            let start = queue.stream.record_event(timed)?;
            (0..times).try_for_each(|_| queue.start(function, launch, &mut output))?;
            start.elapsed_ms(&queue.stream.record_event(timed)?)
        };
        let millis = millis().map_err(|cause| self.fault(cause))?;
        Ok(std::time::Duration::from_secs_f32(millis / 1e3) / times)
    }
}

/// An RGB picture that a kernel has finished writing.
struct Kept {
    bytes: CudaSlice<u8>,
    size: Size,
}

impl Drop for Kept {
    /// Any thread may hold it last, and cudarc frees `bytes` without making their context current.
    fn drop(&mut self) {
        let context = self.bytes.context();
        context.record_err(context.bind_to_thread());
    }
}

impl Pixels for Kept {
    fn size(&self) -> Size {
        self.size
    }

    fn bytes(&self) -> usize {
        self.bytes.len()
    }

    fn read(&self, reader: &mut dyn FnMut(&Layout, &[&[u8]])) -> Result<()> {
        let stream = self.bytes.stream();
        let mut copy = vec![0; self.bytes.len()];
        stream.memcpy_dtoh(&self.bytes, &mut copy).and_then(|()| stream.synchronize()).map_err(failed)?;
        reader(&Layout::rgb(self.size), &[&copy]);
        Ok(())
    }

    fn on_gpu(&self) -> Option<OnGpu> {
        let start = self.bytes.device_ptr(self.bytes.stream()).0 as usize;
        let plane = start..start + self.bytes.len();
        Some(OnGpu { layout: Layout::rgb(self.size), planes: vec![plane] })
    }
}

impl Launcher for Gpu {
    fn launch_for_pixels(&self, launch: &Launch, size: Size) -> Result<Box<dyn Pixels>> {
        let mut queue = self.free_queue();
        let mut run = || {
            // SAFETY: the kernel writes all of its output.
            let mut bytes = unsafe { queue.stream.alloc(3 * size.area()) }?;
            queue.upload(launch)?;
            queue.start(&self.functions[launch.kernel.name], launch, &mut bytes)?;
            queue.stream.synchronize().map(|()| bytes)
        };
        Ok(Box::new(Kept { bytes: run().map_err(|cause| self.fault(cause))?, size }))
    }

    fn launch(&self, launch: &Launch, out: &mut [u8]) -> Result<()> {
        let function = &self.functions[launch.kernel.name];
        self.free_queue().run_into(function, launch, out).map_err(|cause| self.fault(cause))
    }

    fn launch_and_keep(&self, launch: &Launch, length: usize) -> Result<Prepared> {
        let function = &self.functions[launch.kernel.name];
        let mut queue = lock(&self.shared);
        let output =
            queue.run(function, launch, length * size_of::<f32>()).map_err(|cause| self.fault(cause))?;
        let address = output.device_ptr(&queue.stream).0 as usize;
        Ok(Prepared::OnGpu { address, _memory: Box::new(output) })
    }
}

#[cfg(test)]
mod tests {
    use cudarc::driver::result::memcpy_dtoh_sync;

    use super::super::Kernels;
    use super::*;
    use crate::compute::{Compute, Cpu, Preparation, agreement};
    use scanpath_engine::data::{Orientation, OwnedPixels, Picture, Size};

    #[test]
    #[ignore = "it needs a GPU; `make test-gpu` runs it"]
    fn the_kernels_agree_with_the_cpu_when_threads_outnumber_queues() {
        let kernels = Kernels(Gpu::open(0).unwrap());
        std::thread::scope(|scope| {
            for _ in 0..QUEUES {
                scope.spawn(|| agreement::attention(&kernels).unwrap());
                scope.spawn(|| agreement::prepare(&kernels).unwrap());
            }
        });
    }

    #[test]
    #[ignore = "it needs a GPU; `make test-gpu` runs it"]
    fn a_tensor_that_stays_on_the_gpu_is_not_disturbed_by_later_launches() {
        let kernels = Kernels(Gpu::open(0).unwrap());
        let frame = Size::new(1920, 1080);
        let size = Size::new(64, 48);
        let how = Preparation::plain(frame.into(), size);
        let pictures = [251, 241, 239].map(|period| {
            let bytes = (0..3 * frame.area()).map(|at| (at % period) as u8).collect();
            Picture::new(OwnedPixels::rgb(frame, bytes), Orientation::default())
        });
        let kept = pictures.each_ref().map(|picture| kernels.prepare_and_keep(picture, &how).unwrap());
        lock(&kernels.0.shared).stream.synchronize().unwrap();
        for (picture, kept) in pictures.iter().zip(&kept) {
            let Prepared::OnGpu { address, .. } = kept else { panic!("it came back to main memory") };
            let mut found = vec![0.0_f32; 3 * size.area()];
            let mut expected = vec![0.0; 3 * size.area()];
            // SAFETY: `kept` owns that many floats at `address`, and its kernel has ended.
            unsafe { memcpy_dtoh_sync(&mut found, *address as sys::CUdeviceptr) }.unwrap();
            Cpu.prepare(picture, &how, &mut expected).unwrap();
            assert!(found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 0.1));
        }
    }
}
