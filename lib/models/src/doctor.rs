//! Checks what works on this machine, and prints a line for each finding.

use std::env::consts::{ARCH, OS};
use std::time::Instant;

use scanpath_cache::{CudaBuild, NVRTC, ONNX_RUNTIME, Wheel};
use scanpath_engine::error::{Error, Result};
use scanpath_engine::terminal;

use crate::captions::clip::time_the_bundled_cnn;
use crate::compute::cuda::{Gpu, KERNELS, nvrtc};
use crate::compute::{Cpu, Device, DeviceChoice, agreement, timing};
use crate::package::KNOWN;
use crate::runtime::{Runtime, trial};

pub enum Finding {
    Works(String),
    /// Not installed, which does not fail the check.
    Absent(String),
    Broken(String),
}

impl From<Result<String>> for Finding {
    fn from(result: Result<String>) -> Self {
        result.map_or_else(|error| Self::Broken(error.to_string()), Self::Works)
    }
}

pub struct Checks {
    broken: usize,
}

impl Checks {
    /// Starts with the version and the machine.
    pub fn begin() -> Result<Self> {
        let version = env!("CARGO_PKG_VERSION");
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let mut checks = Self { broken: 0 };
        checks.report("scanpath", Finding::Works(format!("{version}, on {OS} {ARCH} with {cores} cores")))?;
        Ok(checks)
    }

    /// Checks the cache, the kernels and the models. It fails if any check so far has.
    pub fn finish(mut self, device: DeviceChoice) -> Result<()> {
        let cache = scanpath_cache::root()
            .map(|folder| format!("{} (SCANPATH_CACHE names another)", folder.display()));
        self.report("cache", cache)?;
        self.report("CPU kernels", Finding::Works(Cpu::instructions().to_owned()))?;
        let compile = || KERNELS.iter().try_for_each(|kernel| nvrtc::compile(kernel).map(drop));
        let compiles = |()| format!("{} compiles the CUDA kernels", NVRTC.version);
        self.report("NVRTC", if_fetched(&NVRTC, || compile().map(compiles)))?;
        let gpu = self.gpu(device)?;
        self.onnx_runtime(gpu)?;
        for model in KNOWN {
            let finding = match model.find() {
                _ if model.is_bundled() => Finding::Works("built in".to_owned()),
                Some(folder) => Finding::Works(folder.display().to_string()),
                None => not_fetched(&format!("models pull {}", model.name)),
            };
            self.report(model.name, finding)?;
        }
        match self.broken {
            0 => Ok(()),
            count => Err(Error::failed(format!("{count} of these checks failed"))),
        }
    }

    pub fn report(&mut self, what: &str, finding: impl Into<Finding>) -> Result<()> {
        let (mark, detail) = match finding.into() {
            Finding::Works(detail) => ("ok", detail),
            Finding::Absent(detail) => ("absent", detail),
            Finding::Broken(detail) => {
                self.broken += 1;
                ("BROKEN", detail)
            }
        };
        terminal::result(&format!("{mark:7} {what}: {detail}\n"))
    }

    /// Gives the GPU, if its kernels could be loaded.
    fn gpu(&mut self, choice: DeviceChoice) -> Result<Option<Device>> {
        let mut no_gpu = |finding: Finding| self.report("GPU", finding).map(|()| None);
        let index = match (choice, Gpu::detect()) {
            (DeviceChoice::Cpu, _) => return Ok(None),
            (DeviceChoice::Auto, Err(why)) => {
                return no_gpu(Finding::Absent(format!("{why}; runs use the CPU")));
            }
            (_, Ok(_)) if NVRTC.find().is_none() => {
                return no_gpu(Finding::Broken("it needs NVRTC; run `scanpath setup`".to_owned()));
            }
            (DeviceChoice::Auto, Ok(_)) => 0,
            (DeviceChoice::Cuda(index), _) => index,
        };
        let device = Device::open(DeviceChoice::Cuda(index));
        let described = |device: Device| {
            let (major, minor) = Gpu::driver_version()?;
            Ok(format!("{}, with a driver for CUDA {major}.{minor}", device.description))
        };
        self.report("GPU", device.clone().and_then(described))?;
        if let Ok(Device { compute, .. }) = &device {
            let agrees = |largest: f32| format!("within {largest:.1e} of the CPU");
            self.report("attention maps on the GPU", agreement::attention(&**compute).map(agrees))?;
            self.report("preparing pictures on the GPU", agreement::prepare(&**compute).map(agrees))?;
            for (work, time) in timing::WORK {
                let beside_the_cpu =
                    |gpu| Ok(format!("{gpu:.2?} with its copies; {:.2?} on the CPU", time(&Cpu)?));
                self.report(work, time(&**compute).and_then(beside_the_cpu))?;
            }
        }
        Ok(device.ok())
    }

    fn onnx_runtime(&mut self, gpu: Option<Device>) -> Result<()> {
        let test = |device: &Device, wheel: &Wheel, place: &str| {
            let start = Instant::now();
            trial::run(&Runtime::on(device)?)?;
            let (version, began) = (wheel.version, start.elapsed());
            let clip = time_the_bundled_cnn(device)?;
            Ok(format!(
                "{version} runs a test model on the {place}, {began:.2?} after its start, and the bundled CNN on 12 \
                 frames in {clip:.2?}"
            ))
        };
        let with_cuda = match (gpu, CudaBuild::fetched(Gpu::driver_major())) {
            (Some(gpu), Some(build)) => test(&gpu, &build.onnx_runtime, "GPU").into(),
            (None, Some(_)) => Finding::Absent("it is in the cache, but no GPU is in use".to_owned()),
            _ => Finding::Absent("models run on the CPU; with a GPU, run `scanpath setup --cuda`".to_owned()),
        };
        self.report("ONNX Runtime with CUDA", with_cuda)?;
        let on_cpu =
            if_fetched(&ONNX_RUNTIME, || test(&Device::open(DeviceChoice::Cpu)?, &ONNX_RUNTIME, "CPU"));
        self.report("ONNX Runtime", on_cpu)
    }
}

fn not_fetched(command: &str) -> Finding {
    Finding::Absent(format!("not in the cache; `scanpath {command}` or its first use fetches it"))
}

fn if_fetched(wheel: &Wheel, check: impl FnOnce() -> Result<String>) -> Finding {
    match wheel.find() {
        Some(_) => check().into(),
        None if wheel.exists_here() => not_fetched("setup"),
        None => Finding::Absent("its publisher does not build it for this kind of machine".to_owned()),
    }
}
