//! Compiles kernels with NVRTC, which needs no GPU and no toolkit.

use std::sync::OnceLock;

use cudarc::nvrtc::{CompileError, CompileOptions, Ptx, compile_ptx_with_opts, sys};

use super::Kernel;
use crate::cache;
use crate::error::{Error, Result};

/// The oldest architecture that this NVRTC knows. The driver turns its PTX into code for any later card.
const ARCHITECTURE: &str = "compute_75";

/// Loads NVRTC from the cache, fetching it if need be.
fn load() -> Result<()> {
    static LOADED: OnceLock<Result<()>> = OnceLock::new();
    let load = || {
        // Once they are in the process, cudarc and NVRTC itself find them by their bare names.
        cache::preload(&cache::NVRTC.ensure()?, &["libnvrtc-builtins.so.13.0", "libnvrtc.so.13"])?;
        // SAFETY: this only loads NVIDIA's library, whose initialisers have no preconditions.
        let present = unsafe { sys::is_culib_present() };
        present.then_some(()).ok_or_else(|| Error::failed("NVRTC is in the cache but does not load"))
    };
    LOADED.get_or_init(load).clone()
}

pub fn compile(kernel: &Kernel) -> Result<Ptx> {
    load()?;
    let name = format!("{}.cu", kernel.name);
    let options =
        CompileOptions { arch: Some(ARCHITECTURE), name: Some(name.clone()), ..CompileOptions::default() };
    compile_ptx_with_opts(kernel.source, options).map_err(|error| match error {
        CompileError::CompileError { log, .. } => {
            Error::failed(format!("{name} does not compile: {}", log.to_string_lossy()))
        }
        other => Error::failed(format!("NVRTC failed on {name}: {other}")),
    })
}

#[cfg(test)]
mod tests {
    use super::super::KERNELS;
    use super::*;

    #[test]
    fn every_kernel_in_the_folder_compiles() {
        if !cache::NVRTC.exists_here() {
            return crate::report::note("skipped: NVIDIA builds no NVRTC for this kind of machine");
        }
        let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/kernels")).unwrap();
        for path in files.map(|file| file.unwrap().path()).filter(|path| path.extension().unwrap() == "cu") {
            let kernel =
                KERNELS.iter().find(|kernel| path.file_stem().unwrap() == kernel.name).expect("it is listed");
            assert!(compile(kernel).unwrap().to_src().contains(&format!(".entry {}(", kernel.name)));
        }
        let broken = compile(&Kernel { name: "broken", source: "__global__ void broken() { nothing; }" });
        assert!(broken.unwrap_err().to_string().contains("nothing"));
    }
}
