use crate::cache::{self, CUDA_LIBRARIES, LSL, NVRTC, ONNX_RUNTIME, ONNX_RUNTIME_GPU};
use crate::error::Result;
use crate::models::package::Known;
use crate::report;

/// Fetch the run-time libraries and the default models into the cache
#[derive(clap::Args)]
pub struct Args {
    /// Also fetch ONNX Runtime's GPU build and the CUDA libraries that it needs (1.8 GB)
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
            ONNX_RUNTIME_GPU.ensure()?;
            CUDA_LIBRARIES.iter().try_for_each(|(wheel, _)| wheel.ensure().map(drop))?;
        }
        if !self.no_models {
            Known::named("smolvlm-256m")?.ensure()?;
            Known::named("dinov2-small")?.ensure()?;
            Known::named("whisper-tiny")?.ensure()?;
            Known::named("ppocr-small")?.ensure()?;
            Known::named("bert-base-ner")?.ensure()?;
        }
        report::note(format_args!("everything is in {}", cache::root()?.display()));
        Ok(())
    }
}
