//! Loads ONNX Runtime, and makes sessions on the CPU or a GPU.

use std::path::Path;
use std::sync::OnceLock;

use ort::environment::Environment;
use ort::logging::LogLevel;
use ort::memory::{AllocationDevice, AllocatorType, MemoryInfo, MemoryType};
use ort::session::Session;
use ort::session::builder::SessionBuilder;
use ort::value::{DynValue, TensorRefMut};

use crate::cache::{self, CUDA_LIBRARIES, ONNX_RUNTIME, ONNX_RUNTIME_GPU};
use crate::compute::{Device, Prepared};
use crate::error::{Error, Result};
use crate::report;

const MOST_THREADS: usize = 8;

/// Where a model's sessions run.
#[derive(Clone)]
pub struct Runtime {
    environment: Environment,
    pub gpu: Option<usize>,
    /// On a GPU, the stream that its kernels are on.
    stream: usize,
    most_threads: usize,
}

pub(super) fn failed<T>(cause: ort::Error<T>) -> Error {
    Error::failed(format!("ONNX Runtime: {cause}"))
}

/// Whether `scanpath setup --cuda` has been run.
pub fn has_cuda_libraries() -> bool {
    ONNX_RUNTIME_GPU.find().is_some() && CUDA_LIBRARIES.iter().all(|(wheel, _)| wheel.find().is_some())
}

/// A process holds one build of the library: the one that was asked for first.
fn environment(for_gpu: bool) -> Result<Environment> {
    static LOADED: OnceLock<Result<Environment>> = OnceLock::new();
    let load = || {
        let folder = if for_gpu { ONNX_RUNTIME_GPU.ensure() } else { ONNX_RUNTIME.ensure() }?;
        let version = ONNX_RUNTIME.version;
        let name = if cfg!(target_os = "macos") {
            format!("libonnxruntime.{version}.dylib")
        } else {
            format!("libonnxruntime.so.{version}")
        };
        let builder = ort::init_from(folder.join(name)).map_err(|cause| cache::damaged(&folder, &cause))?;
        let environment = builder.with_telemetry(false).build().map_err(failed)?;
        environment.set_log_level(LogLevel::Fatal);
        Ok(environment)
    };
    LOADED.get_or_init(load).clone()
}

impl Runtime {
    /// On the device's GPU if it has one. Only a GPU that the user did not demand may give way to the CPU.
    pub fn on(device: &Device) -> Result<Self> {
        let cpu = || {
            Ok(Self { environment: environment(false)?, gpu: None, stream: 0, most_threads: MOST_THREADS })
        };
        let Some(index) = device.gpu else { return cpu() };
        let gpu = if device.demanded || has_cuda_libraries() {
            Self::on_gpu(index, device.stream)
        } else {
            Err(Error::failed(
                "ONNX Runtime's GPU build is not in the cache; `scanpath setup --cuda` fetches it",
            ))
        };
        match gpu {
            Err(error) if !device.demanded => {
                report::warn(format_args!("models run on the CPU: {error}"));
                cpu()
            }
            other => other,
        }
    }

    fn on_gpu(index: usize, stream: usize) -> Result<Self> {
        for (wheel, libraries) in CUDA_LIBRARIES {
            cache::preload(&wheel.ensure()?, libraries)?;
        }
        let runtime =
            Self { environment: environment(true)?, gpu: Some(index), stream, most_threads: MOST_THREADS };
        runtime.builder()?;
        Ok(runtime)
    }

    /// For models so small that waking another thread takes longer than running them.
    pub(super) fn on_one_thread(self) -> Self {
        Self { most_threads: 1, ..self }
    }

    fn builder(&self) -> Result<SessionBuilder> {
        let threads = std::thread::available_parallelism().map_or(1, usize::from).min(self.most_threads);
        let builder = Session::builder(&self.environment)
            .map_err(failed)?
            .with_intra_threads(threads)
            .map_err(failed)?;
        // Threads that spin between operators would starve the video decoder.
        let builder = builder.with_intra_op_spinning(false).map_err(failed)?;
        let Some(index) = self.gpu else { return Ok(builder) };
        // TF32 would round differently enough from the CPU to change words.
        let cuda = ort::ep::CUDA::default().with_device_id(index as i32).with_tf32(false);
        // SAFETY: a device's stream lasts as long as the process.
        let cuda = unsafe { cuda.with_compute_stream(self.stream as *mut ()) };
        builder.with_execution_providers([cuda.build().error_on_failure()]).map_err(failed)
    }

    fn memory(gpu: Option<usize>) -> Result<MemoryInfo<'static>> {
        let Some(index) = gpu else { return Ok(MemoryInfo::default()) };
        MemoryInfo::new(AllocationDevice::CUDA, index as i32, AllocatorType::Device, MemoryType::Default)
            .map_err(failed)
    }

    /// `prepared`, which has as many values as `shape`, as a tensor in the place where it is.
    pub(super) fn tensor<'a>(
        &self,
        prepared: &'a mut Prepared,
        shape: [usize; 3],
    ) -> Result<TensorRefMut<'a, f32>> {
        match prepared {
            Prepared::OnHost(values) => TensorRefMut::from_array_view_mut((shape, &mut values[..])),
            // SAFETY: the memory is on this GPU, is kept for as long as it is borrowed, and is filled on the sessions' stream.
            Prepared::OnGpu { address, .. } => unsafe {
                TensorRefMut::from_raw(
                    Self::memory(self.gpu)?,
                    *address as *mut _,
                    shape.map(|size| size as i64).to_vec().into(),
                )
            },
        }
        .map_err(failed)
    }

    /// Runs `session`, and gives all of its outputs. Only those named in `read` leave the device.
    pub(super) fn run<'a>(
        &self,
        session: &mut Session,
        inputs: impl IntoIterator<Item = (&'a str, &'a DynValue)>,
        read: &[&str],
    ) -> Result<Vec<(String, DynValue)>> {
        let (mut binding, places) =
            (session.create_binding().map_err(failed)?, [Self::memory(self.gpu)?, Self::memory(None)?]);
        inputs.into_iter().try_for_each(|(name, value)| binding.bind_input(name, value)).map_err(failed)?;
        for name in session.outputs().iter().map(|output| output.name()) {
            binding
                .bind_output_to_device(name, &places[usize::from(read.contains(&name))])
                .map_err(failed)?;
        }
        let outputs = session.run_binding(&binding).map_err(failed)?;
        Ok(outputs.into_iter().map(|(name, value)| (name.to_owned(), value)).collect())
    }

    pub(super) fn load(&self, path: &Path) -> Result<Session> {
        self.builder()?
            .commit_from_file(path)
            .map_err(|cause| Error::in_file(path, format!("the model does not load: {cause}")))
    }

    pub(super) fn load_bytes(&self, model: &[u8]) -> Result<Session> {
        self.builder()?.commit_from_memory(model).map_err(failed)
    }
}
