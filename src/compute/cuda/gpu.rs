//! Launches kernels on a GPU through the CUDA driver.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use cudarc::driver::{
    CudaContext, CudaEvent, CudaFunction, CudaSlice, CudaStream, DevicePtr, DriverError, LaunchConfig,
    PinnedHostSlice, PushKernelArg, sys,
};

use super::{BLOCK, KERNELS, Launch, Launcher, nvrtc};
use crate::compute::Prepared;
use crate::error::{Error, Result};
use crate::sync::lock;

pub struct Gpu {
    pub name: String,
    index: usize,
    stream: Arc<CudaStream>,
    functions: HashMap<&'static str, CudaFunction>,
    /// Pinned memory, which the card reads by itself, and the end of the last copy from it.
    staging: Mutex<Option<(PinnedHostSlice<u8>, CudaEvent)>>,
}

fn failed(cause: DriverError) -> Error {
    Error::failed(format!("the CUDA driver reports {:?}", cause.0))
}

impl Gpu {
    /// How many usable GPUs there are. The error says why there are none.
    pub fn detect() -> Result<usize> {
        // SAFETY: this only loads NVIDIA's library, whose initialisers have no preconditions.
        if !unsafe { sys::is_culib_present() } {
            return Err(Error::failed("no NVIDIA GPU driver is installed"));
        }
        let mut version = 0;
        // SAFETY: the library is present, and the call only writes the integer that it is given.
        unsafe { sys::cuDriverGetVersion(&raw mut version) }.result().map_err(failed)?;
        let (major, minor) = (version / 1000, version % 1000 / 10);
        if (major, minor) < nvrtc::cuda_version() {
            return Err(Error::failed(format!(
                "the NVIDIA driver is for CUDA {major}.{minor}, and CUDA 13 needs driver 580 or later"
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
        let mut functions = HashMap::new();
        for kernel in &KERNELS {
            let module = context.load_module(nvrtc::compile(kernel)?).map_err(failed)?;
            functions.insert(kernel.name, module.load_function(kernel.name).map_err(failed)?);
        }
        let (name, stream) = (context.name().map_err(failed)?, context.new_stream().map_err(failed)?);
        Ok(Self { name, index, stream, functions, staging: Mutex::default() })
    }

    /// The address of the stream that all of its work is on.
    pub fn stream(&self) -> usize {
        self.stream.cu_stream() as usize
    }

    fn fault(&self, cause: DriverError) -> Error {
        failed(cause).within(format_args!("cuda:{} ({})", self.index, self.name))
    }

    /// Sends all the buffers of `launch` in one copy.
    fn upload(&self, launch: &Launch) -> Result<CudaSlice<u8>, DriverError> {
        let (length, mut staging) =
            (launch.places().last().map_or(1, |place| place.end), lock(&self.staging));
        let used =
            staging.take().map(|(pinned, copied)| copied.synchronize().map(|()| pinned)).transpose()?;
        let mut pinned = match used.filter(|pinned| pinned.len() >= length) {
            Some(pinned) => pinned,
            // SAFETY: any bytes are valid, and the kernel reads none that `pack` does not write.
            None => unsafe { self.stream.context().alloc_pinned(length.next_power_of_two()) }?,
        };
        let bytes = &mut pinned.as_mut_slice()?[..length];
        launch.pack(bytes);
        // SAFETY: the copy fills it.
        let mut uploaded = unsafe { self.stream.alloc(length) }?;
        self.stream.memcpy_htod(&*bytes, &mut uploaded)?;
        *staging = Some((pinned, self.stream.record_event(None)?));
        Ok(uploaded)
    }

    /// Puts the launch on the stream, `times` over, and does not wait for it.
    fn enqueue(&self, launch: &Launch, length: usize, times: u32) -> Result<CudaSlice<f32>, DriverError> {
        let uploaded = self.upload(launch)?;
        let buffers = Vec::from_iter(launch.places().map(|place| uploaded.slice(place)));
        // SAFETY: each kernel writes all of its output.
        let mut result = unsafe { self.stream.alloc::<f32>(length) }?;
        let mut call = self.stream.launch_builder(&self.functions[launch.kernel.name]);
        call.arg(&mut result);
        for buffer in &buffers {
            call.arg(buffer);
        }
        for number in launch.numbers {
            call.arg(number);
        }
        let config =
            LaunchConfig { grid_dim: launch.grid().into(), block_dim: BLOCK.into(), shared_mem_bytes: 0 };
        for _ in 0..times {
            // SAFETY: `Kernels` passes what each kernel declares, in buffers of the sizes that it reads and
            // writes. The tests run the same launches on the host, with guards around every buffer.
            unsafe { call.launch(config) }?;
        }
        Ok(result)
    }

    /// More than once is for benchmarks, which tell the kernel's own time from the difference.
    pub fn launch_times(&self, launch: &Launch, times: u32, out: &mut [f32]) -> Result<()> {
        let result = self.enqueue(launch, out.len(), times).map_err(|cause| self.fault(cause))?;
        self.stream
            .memcpy_dtoh(&result, out)
            .and_then(|()| self.stream.synchronize())
            .map_err(|cause| self.fault(cause))
    }
}

impl Launcher for Gpu {
    fn launch(&self, launch: &Launch, out: &mut [f32]) -> Result<()> {
        self.launch_times(launch, 1, out)
    }

    fn launch_and_keep(&self, launch: &Launch, length: usize) -> Result<Prepared> {
        let result = self.enqueue(launch, length, 1).map_err(|cause| self.fault(cause))?;
        let address = result.device_ptr(&self.stream).0 as usize;
        Ok(Prepared::OnGpu { address, _memory: Box::new(result) })
    }
}
