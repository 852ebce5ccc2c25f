use scanpath_cache::{CudaBuild, LSL, NVRTC, ONNX_RUNTIME};
use scanpath_engine::error::Result;
use scanpath_engine::terminal;
use scanpath_models::compute::cuda::Gpu;
use scanpath_models::compute::{Device, DeviceChoice};
use scanpath_models::labels::names::Names;
use scanpath_models::package::{Known, ModelName};

/// Fetch the run-time libraries and the default models into the cache
#[derive(clap::Args)]
pub struct Args {
    /// Also fetch ONNX Runtime's GPU build and the CUDA libraries that it needs (up to 1.8 GB)
    #[arg(long)]
    cuda: bool,
    /// Fetch the libraries only
    #[arg(long)]
    no_models: bool,
}

impl Args {
    pub fn run(self) -> Result<()> {
        ONNX_RUNTIME.ensure()?;
        for wheel in [NVRTC, LSL].iter().filter(|wheel| wheel.exists_here()) {
            wheel.ensure()?;
        }
        if self.cuda {
            CudaBuild::best(Gpu::driver_major()).wheels().try_for_each(|wheel| wheel.ensure().map(drop))?;
        }
        if !self.no_models {
            Known::named("smolvlm-256m-8bit")?.ensure()?;
            Known::named("dinov2-small")?.ensure()?;
            Names::open(&ModelName::Known(Known::named("siglip2-base")?), &Device::open(DeviceChoice::Cpu)?)?;
            Known::named("whisper-tiny")?.ensure()?;
            Known::named("ppocr-small")?.ensure()?;
            Known::named("bert-base-ner")?.ensure()?;
        }
        terminal::note(format_args!("everything is in {}", scanpath_cache::root()?.display()));
        Ok(())
    }
}
