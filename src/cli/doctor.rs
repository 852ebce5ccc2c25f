use crate::cache::{self, NVRTC, ONNX_RUNTIME, Wheel};
use crate::compute::cuda::{Gpu, KERNELS, nvrtc};
use crate::compute::{Cpu, Device, DeviceChoice, agreement};
use crate::error::{Error, Result};
use crate::models::package::KNOWN;
use crate::models::runtime::{Runtime, has_cuda_libraries};
use crate::models::self_test;
use crate::report;

/// Say what works on this machine, and how to mend what does not. It fetches nothing
#[derive(clap::Args)]
pub struct Args {
    /// With cuda or cuda:N, a missing GPU is a failure
    #[arg(long, default_value = "auto")]
    device: DeviceChoice,
}

enum Finding {
    Works(String),
    /// Not there, which is no fault.
    Absent(String),
    Broken(String),
}

impl From<Result<String>> for Finding {
    fn from(result: Result<String>) -> Self {
        result.map_or_else(|error| Self::Broken(error.to_string()), Self::Works)
    }
}

#[derive(Default)]
struct Checks {
    broken: usize,
}

impl Checks {
    fn tell(&mut self, what: &str, finding: impl Into<Finding>) -> Result<()> {
        let (mark, detail) = match finding.into() {
            Finding::Works(detail) => ("ok", detail),
            Finding::Absent(detail) => ("absent", detail),
            Finding::Broken(detail) => {
                self.broken += 1;
                ("BROKEN", detail)
            }
        };
        report::result(&format!("{mark:7} {what}: {detail}\n"))
    }

    #[cfg(feature = "media")]
    fn gstreamer(&mut self) -> Result<()> {
        use crate::media::{INSTALL_HELP, has_element, init};
        self.tell("GStreamer", init())?;
        for (what, elements) in [
            (
                "reading MP4 and Matroska with H.264 and AAC",
                &[
                    "decodebin",
                    "qtdemux",
                    "matroskademux",
                    "h264parse",
                    "avdec_h264",
                    "avdec_aac",
                    "audioconvert",
                ][..],
            ),
            ("writing video, for `synth`", &["x264enc", "mp4mux", "videoscale"]),
        ] {
            match elements.iter().find(|element| !has_element(element)) {
                Some(missing) => {
                    self.tell(what, Finding::Broken(format!("`{missing}` is missing; {INSTALL_HELP}")))
                }
                None => self.tell(what, Finding::Works("the plugins are installed".to_owned())),
            }?;
        }
        Ok(())
    }

    /// Gives the GPU, if its kernels could be loaded.
    fn gpu(&mut self, choice: DeviceChoice) -> Result<Option<Device>> {
        let index = match (choice, Gpu::detect()) {
            (DeviceChoice::Cpu, _) => return Ok(None),
            (DeviceChoice::Auto, Err(why)) => {
                return self.tell("GPU", Finding::Absent(format!("{why}; runs use the CPU"))).map(|()| None);
            }
            (_, Ok(_)) if NVRTC.find().is_none() => {
                return self
                    .tell("GPU", Finding::Broken("it needs NVRTC; run `scanpath setup`".to_owned()))
                    .map(|()| None);
            }
            (DeviceChoice::Auto, Ok(_)) => 0,
            (DeviceChoice::Cuda(index), _) => index,
        };
        let device = Device::open(DeviceChoice::Cuda(index));
        self.tell("GPU", device.clone().map(|device| device.description))?;
        if let Ok(Device { compute, .. }) = &device {
            let agrees = |largest: f32| format!("within {largest:.1e} of the CPU");
            self.tell("attention maps on the GPU", agreement::attention(&**compute).map(agrees))?;
            self.tell("preparing pictures on the GPU", agreement::prepare(&**compute).map(agrees))?;
        }
        Ok(device.ok())
    }

    fn onnx_runtime(&mut self, gpu: Option<Device>) -> Result<()> {
        let test = |device: &Device, place: &str| {
            self_test::run(&Runtime::on(device)?)
                .map(|()| format!("{} runs a test model on the {place}", ONNX_RUNTIME.version))
        };
        match gpu {
            Some(gpu) if has_cuda_libraries() => self.tell("ONNX Runtime with CUDA", test(&gpu, "GPU")),
            _ if has_cuda_libraries() => self.tell(
                "ONNX Runtime with CUDA",
                Finding::Absent("it is in the cache, but no GPU is in use".to_owned()),
            ),
            _ => self.tell(
                "ONNX Runtime with CUDA",
                Finding::Absent("models run on the CPU; with a GPU, run `scanpath setup --cuda`".to_owned()),
            ),
        }?;
        self.tell(
            "ONNX Runtime",
            if_fetched(&ONNX_RUNTIME, || test(&Device::open(DeviceChoice::Cpu)?, "CPU")),
        )
    }
}

fn not_fetched() -> Finding {
    Finding::Absent("not in the cache; `scanpath setup` or its first use fetches it".to_owned())
}

fn if_fetched(wheel: &Wheel, check: impl FnOnce() -> Result<String>) -> Finding {
    match wheel.find() {
        Some(_) => check().into(),
        None if wheel.exists_here() => not_fetched(),
        None => Finding::Absent("its makers do not build it for this kind of machine".to_owned()),
    }
}

impl Args {
    pub fn run(self) -> Result<()> {
        let mut checks = Checks::default();
        #[cfg(feature = "media")]
        checks.gstreamer()?;
        checks.tell(
            "cache",
            cache::root().map(|folder| format!("{} (SCANPATH_CACHE names another)", folder.display())),
        )?;
        checks.tell("CPU kernels", Finding::Works(Cpu::instructions().to_owned()))?;
        let compile = || KERNELS.iter().try_for_each(|kernel| nvrtc::compile(kernel).map(drop));
        checks.tell(
            "NVRTC",
            if_fetched(&NVRTC, || compile().map(|()| format!("{} compiles the CUDA kernels", NVRTC.version))),
        )?;
        let gpu = checks.gpu(self.device)?;
        checks.onnx_runtime(gpu)?;
        for model in KNOWN {
            checks.tell(
                model.name,
                model.find().map_or_else(not_fetched, |folder| Finding::Works(folder.display().to_string())),
            )?;
        }
        match checks.broken {
            0 => Ok(()),
            count => Err(Error::failed(format!("{count} of these checks failed"))),
        }
    }
}
