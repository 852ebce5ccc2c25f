//! Launches kernels on a GPU through the CUDA driver.

use std::collections::HashMap;
use std::sync::Arc;

use cudarc::driver::{
    CudaContext, CudaFunction, CudaSlice, CudaStream, DriverError, LaunchConfig, PushKernelArg, sys,
};

use super::{BLOCK, KERNELS, Launch, Launcher, nvrtc};
use crate::error::{Error, Result};

/// CUDA 13.0, as the driver writes it. An older driver cannot read the PTX of this NVRTC.
const OLDEST_DRIVER: i32 = 13_000;

pub struct Gpu {
    pub name: String,
    stream: Arc<CudaStream>,
    functions: HashMap<&'static str, CudaFunction>,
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
        if version < OLDEST_DRIVER {
            return Err(Error::failed("the NVIDIA driver is older than 580, which CUDA 13 needs"));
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
        Ok(Self { name: context.name().map_err(failed)?, stream: context.default_stream(), functions })
    }

    fn upload(&self, parts: &[&[u8]]) -> Result<CudaSlice<u8>, DriverError> {
        let mut buffer =
            self.stream.alloc_zeros(parts.iter().map(|part| part.len()).sum::<usize>().max(1))?;
        let mut start = 0;
        for part in parts.iter().filter(|part| !part.is_empty()) {
            self.stream.memcpy_htod(*part, &mut buffer.slice_mut(start..start + part.len()))?;
            start += part.len();
        }
        Ok(buffer)
    }

    fn run(&self, launch: &Launch, out: &mut [f32]) -> Result<(), DriverError> {
        let buffers = launch.buffers.iter().map(|parts| self.upload(parts)).collect::<Result<Vec<_>, _>>()?;
        let mut result = self.stream.alloc_zeros::<f32>(out.len())?;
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
        // SAFETY: `Kernels` passes what each kernel declares, in buffers of the sizes that it reads and
        // writes. The tests run the same launches on the host, with guards around every buffer.
        unsafe { call.launch(config) }?;
        self.stream.memcpy_dtoh(&result, out)?;
        self.stream.synchronize()
    }
}

impl Launcher for Gpu {
    fn launch(&self, launch: &Launch, out: &mut [f32]) -> Result<()> {
        self.run(launch, out).map_err(failed)
    }
}
