//! Loads ONNX Runtime, and makes sessions on the CPU or a GPU.

pub mod onnx;
pub mod own;
pub mod precision;
pub mod trial;

use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock};

use ort::environment::Environment;
use ort::ep::cuda::{AttentionBackend, ConvAlgorithmSearch};
use ort::logging::LogLevel;
use ort::memory::{AllocationDevice, AllocatorType, MemoryInfo, MemoryType};
use ort::session::builder::SessionBuilder;
use ort::session::{Session, SessionOutputs};
use ort::value::{DynValue, TensorRefMut};
use scanpath_cache::{CudaBuild, ONNX_RUNTIME, Wheel};
use scanpath_engine::data::Picture;
use scanpath_engine::error::{Error, Result};
use scanpath_engine::locks::lock;
use scanpath_engine::notices;

use crate::compute::cuda::Gpu;
use crate::compute::{Compute, Cpu, Device, Preparation, Prepared};
use crate::package::Package;
use precision::{in_half_precision, name_in_eight_bits};

const MOST_THREADS: usize = 8;

/// ONNX Runtime reports to Microsoft unless this variable is set when it starts; its API turns off only part
/// of that. The loader calls this before `main`, so it covers tests and programs that embed scanpath too.
#[used]
#[cfg_attr(target_os = "macos", unsafe(link_section = "__DATA,__mod_init_func"))]
#[cfg_attr(not(target_os = "macos"), unsafe(link_section = ".init_array"))]
static DISABLE_TELEMETRY: extern "C" fn() = {
    extern "C" fn disable() {
        // SAFETY: before `main` there is no other thread that could read the environment.
        unsafe { std::env::set_var("ORT_DISABLE_TELEMETRY", "1") }
    }
    disable
};

/// Where a model's sessions run.
#[derive(Clone)]
pub struct Runtime {
    environment: Environment,
    gpu: Option<usize>,
    /// The kernels of the same device as the sessions, and on a GPU the stream that both are on.
    compute: Arc<dyn Compute>,
    stream: usize,
    most_threads: usize,
    fp16_encoders: bool,
    /// Whether a package's encoder in 8 bits is taken, if it has one.
    int8_encoders: bool,
}

/// The GPU that models run on, once it has passed the trial.
static GPU_IN_USE: OnceLock<String> = OnceLock::new();

/// A suffix for the message of a model's failure, since the GPU may be at fault and not the model.
pub(super) fn about_the_gpu() -> String {
    let about = |gpu| format!("; it ran on the GPU {gpu}, and `--device cpu` does without that");
    GPU_IN_USE.get().map(about).unwrap_or_default()
}

pub(super) fn failed<T>(cause: ort::Error<T>) -> Error {
    Error::failed(format!("ONNX Runtime: {cause}{}", about_the_gpu()))
}

pub(super) fn values(outputs: &SessionOutputs, name: &str) -> Result<Vec<f32>> {
    Ok(outputs[name].try_extract_tensor::<f32>().map_err(failed)?.1.to_vec())
}

/// The build of ONNX Runtime for the GPU of `device`. It is fetched only for a user who demands that GPU.
fn build_for(device: &Device) -> Option<&'static CudaBuild> {
    let driver = device.gpu.and_then(|_| Gpu::driver_major())?;
    CudaBuild::fetched(Some(driver)).or(device.demanded.then(|| CudaBuild::best(Some(driver))))
}

/// Whether models will run on the GPU, if the trial passes.
pub fn models_use_the_gpu(device: &Device) -> bool {
    build_for(device).is_some()
}

/// Whether encoders run in fp16, if `SCANPATH_PRECISION` is set.
fn fp16_setting() -> Result<Option<bool>> {
    match std::env::var("SCANPATH_PRECISION").unwrap_or_default().to_lowercase().as_str() {
        "" => Ok(None),
        "half" => Ok(Some(true)),
        "exact" => Ok(Some(false)),
        other => Err(Error::input(format!("SCANPATH_PRECISION is `{other}`; expected `half` or `exact`"))),
    }
}

/// A process holds one build of the library: the first that loaded. A failure is not remembered.
fn environment(wheel: &Wheel) -> Result<Environment> {
    static LOADED: Mutex<Option<Environment>> = Mutex::new(None);
    let mut loaded = lock(&LOADED);
    if let Some(environment) = &*loaded {
        return Ok(environment.clone());
    }
    let folder = wheel.ensure()?;
    let version = wheel.version;
    let suffix = if cfg!(target_os = "macos") { format!("{version}.dylib") } else { format!("so.{version}") };
    let builder = ort::init_from(folder.join(format!("libonnxruntime.{suffix}")))
        .map_err(|cause| scanpath_cache::damaged(&folder, &cause))?;
    let environment = builder.with_telemetry(false).build().map_err(failed)?;
    environment.set_log_level(LogLevel::Fatal);
    Ok(loaded.insert(environment).clone())
}

fn warn_of_full_precision(cause: &Error) {
    notices::warn("full-precision", format_args!("fp16 failed, so fp32 is used, which is slower: {cause}"));
}

impl Runtime {
    /// On the device's GPU if it has one. Only a GPU that the user did not demand may give way to the CPU.
    pub fn on(device: &Device) -> Result<Self> {
        let half = fp16_setting()?;
        let cpu = || {
            Ok(Self {
                environment: environment(&ONNX_RUNTIME)?,
                gpu: None,
                compute: Arc::new(Cpu),
                stream: 0,
                most_threads: MOST_THREADS,
                fp16_encoders: half == Some(true),
                int8_encoders: half.is_none(),
            })
        };
        if device.gpu.is_none() {
            return cpu();
        }
        let gpu = match build_for(device) {
            Some(build) => Self::on_gpu(device, build, half != Some(false))
                .map_err(|error| error.within(format_args!("the GPU {}", device.description))),
            None => Err(Error::failed(
                "ONNX Runtime's GPU build is not in the cache; `scanpath setup --cuda` fetches it",
            )),
        };
        match gpu {
            Err(error) if !device.demanded => {
                notices::warn("model-on-cpu", format_args!("models run on the CPU: {error}"));
                cpu()
            }
            other => other,
        }
    }

    fn on_gpu(device: &Device, build: &CudaBuild, fp16_encoders: bool) -> Result<Self> {
        /// One for each GPU that has passed the trial.
        static TRIED: Mutex<Vec<Runtime>> = Mutex::new(Vec::new());
        let mut passed = lock(&TRIED);
        if let Some(runtime) = passed.iter().find(|runtime| runtime.gpu == device.gpu) {
            return Ok(runtime.clone());
        }
        build.preload()?;
        let Device { gpu, compute, stream, .. } = device.clone();
        let environment = environment(&build.onnx_runtime)?;
        let most_threads = MOST_THREADS;
        let mut runtime =
            Self { environment, gpu, compute, stream, most_threads, fp16_encoders, int8_encoders: false };
        // ONNX Runtime has no kernels for a GPU that is newer than its build, which shows only when it runs.
        let mut tried = trial::run(&runtime);
        if let Some(cause) = tried.clone().err().filter(|_| fp16_encoders) {
            runtime.fp16_encoders = false;
            tried = trial::run(&runtime).inspect(|()| warn_of_full_precision(&cause));
        }
        tried.map_err(|error| error.within("a trial model failed"))?;
        GPU_IN_USE.get_or_init(|| device.description.clone());
        passed.push(runtime.clone());
        Ok(runtime)
    }

    pub(super) fn is_on_gpu(&self) -> bool {
        self.gpu.is_some()
    }

    /// A single-threaded CPU runtime, for models so small that waking another thread or a GPU takes longer
    /// than running them.
    pub(super) fn on_one_thread(&self) -> Self {
        Self { most_threads: 1, ..self.as_stored_on_the_cpu() }
    }

    pub(super) fn as_stored_on_the_cpu(&self) -> Self {
        Self { gpu: None, compute: Arc::new(Cpu), fp16_encoders: false, ..self.clone() }
    }

    fn builder(&self) -> Result<SessionBuilder> {
        let threads = std::thread::available_parallelism().map_or(1, usize::from).min(self.most_threads);
        let builder = Session::builder(&self.environment).map_err(failed)?;
        let builder = builder.with_intra_threads(threads).map_err(failed)?;
        // Threads that spin between operators would starve the video decoder.
        let builder = builder.with_intra_op_spinning(false).map_err(failed)?;
        let Some(index) = self.gpu else { return Ok(builder) };
        // TF32 would round differently enough from the CPU to change words.
        let cuda = ort::ep::CUDA::default().with_device_id(index as i32).with_tf32(false);
        // An exhaustive search of convolution algorithms would be repeated for each batch size.
        let cuda = cuda.with_conv_algorithm_search(ConvAlgorithmSearch::Heuristic);
        // cuDNN's attention compiles its kernels for each size, and with CUDA 12 it would get our older NVRTC.
        // The "efficient" one fails on a mask whose rows have some lengths.
        let cuda = cuda.with_attention_backend(AttentionBackend::FLASH_ATTENTION | AttentionBackend::MATH);
        // SAFETY: a device's stream lasts as long as the process.
        let cuda = unsafe { cuda.with_compute_stream(self.stream as *mut ()) };
        builder.with_execution_providers([cuda.build().error_on_failure()]).map_err(failed)
    }

    fn memory(gpu: Option<usize>) -> Result<MemoryInfo<'static>> {
        let Some(index) = gpu else { return Ok(MemoryInfo::default()) };
        MemoryInfo::new(AllocationDevice::CUDA, index as i32, AllocatorType::Device, MemoryType::Default)
            .map_err(failed)
    }

    /// Prepares `picture` where the sessions run, and lends it to `read` as a tensor `[3, height, width]`.
    pub(super) fn with_pixels<T>(
        &self,
        picture: &Picture,
        how: &Preparation,
        read: impl FnOnce(TensorRefMut<f32>) -> Result<T>,
    ) -> Result<T> {
        let shape = vec![3, i64::from(how.size.height), i64::from(how.size.width)];
        let mut prepared = self.compute.prepare_and_keep(picture, how)?;
        let tensor = match &mut prepared {
            Prepared::OnHost(values) => TensorRefMut::from_array_view_mut((shape, &mut values[..])),
            // SAFETY: this runtime's own device has just allocated three planes of `how.size` there, and
            // fills them on the sessions' stream. `prepared` outlives `read`, which cannot keep the tensor.
            Prepared::OnGpu { address, .. } => unsafe {
                TensorRefMut::from_raw(Self::memory(self.gpu)?, *address as *mut _, shape.into())
            },
        };
        read(tensor.map_err(failed)?)
    }

    /// Runs `session`, and gives all of its outputs. Only those named in `read` leave the device.
    pub(super) fn run<'a>(
        &self,
        session: &mut Session,
        inputs: impl IntoIterator<Item = (&'a str, &'a DynValue)>,
        read: &[&str],
    ) -> Result<Vec<(String, DynValue)>> {
        let mut binding = session.create_binding().map_err(failed)?;
        let device = Self::memory(self.gpu)?;
        let host = Self::memory(None)?;
        inputs.into_iter().try_for_each(|(name, value)| binding.bind_input(name, value)).map_err(failed)?;
        for name in session.outputs().iter().map(|output| output.name()) {
            let place = if read.contains(&name) { &host } else { &device };
            binding.bind_output_to_device(name, place).map_err(failed)?;
        }
        let outputs = session.run_binding(&binding).map_err(failed)?;
        Ok(outputs.into_iter().map(|(name, value)| (name.to_owned(), value)).collect())
    }

    pub(super) fn load(&self, path: &Path) -> Result<Session> {
        self.builder()?.commit_from_file(path).map_err(|cause| {
            Error::in_file(path, format!("the model does not load: {cause}{}", about_the_gpu()))
        })
    }

    /// Loads a network that reads pictures or sound, in this runtime's precision.
    pub(super) fn load_encoder(&self, package: &Package, name: &str) -> Result<Session> {
        let in_eight_bits = package.path(&name_in_eight_bits(name));
        if self.int8_encoders && in_eight_bits.exists() {
            return self.load(&in_eight_bits);
        }
        let path = &package.path(name);
        let stored = self.fp16_encoders.then(|| std::fs::read(path).ok()).flatten();
        stored.and_then(|model| self.load_in_fp16(&model, path.parent()?)).map_or_else(|| self.load(path), Ok)
    }

    /// `None` unless this runtime uses half precision, and the model loads in it.
    pub(super) fn load_in_fp16(&self, model: &[u8], folder: &Path) -> Option<Session> {
        if !self.fp16_encoders {
            return None;
        }
        self.load_beside(&in_half_precision(model)?, folder).inspect_err(warn_of_full_precision).ok()
    }

    /// Loads a graph that points into the weights in `folder`.
    pub(super) fn load_beside(&self, model: &[u8], folder: &Path) -> Result<Session> {
        let key = "session.model_external_initializers_file_folder_path";
        let builder = self.builder()?.with_config_entry(key, folder.to_string_lossy());
        builder.map_err(failed)?.commit_from_memory(model).map_err(failed)
    }

    pub(super) fn load_bytes(&self, model: &[u8]) -> Result<Session> {
        self.builder()?.commit_from_memory(model).map_err(failed)
    }
}
