//! `scanpath doctor` without GStreamer, for scripts/gpu-bundle. Its argument is the device, or `fetch` to
//! fill the cache with the libraries that it needs.

use std::process::ExitCode;

use scanpath_cache::{NVRTC, ONNX_RUNTIME};
use scanpath_engine::error::{Error, Result};
use scanpath_engine::terminal;
use scanpath_models::doctor::Checks;

fn run(argument: &str) -> Result<()> {
    if argument == "fetch" {
        ONNX_RUNTIME.ensure()?;
        NVRTC.ensure()?;
        return Ok(());
    }
    let device = argument.parse().map_err(Error::input)?;
    Checks::begin()?.finish(device)
}

fn main() -> ExitCode {
    match run(std::env::args().nth(1).as_deref().unwrap_or("cuda")) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            terminal::error(&error);
            error.exit_status().into()
        }
    }
}
