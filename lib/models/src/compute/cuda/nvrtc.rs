//! Compiles kernels with NVRTC, which needs no GPU and no toolkit.
//!
//! It is called directly, because cudarc looks for `libnvrtc.so` by that name. It would find a toolkit's,
//! whose PTX may be too new for the driver, before the one in the cache.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr::{null, null_mut};
use std::sync::OnceLock;

use cudarc::nvrtc::Ptx;
use libloading::Library;
use scanpath_engine::error::{Error, Result};

use super::Kernel;

/// Kernels are compiled for Turing. The driver compiles that PTX for any later GPU.
const ARCHITECTURE: &CStr = c"--gpu-architecture=compute_75";

type Program = *mut c_void;
type Text = *const c_char;
/// The functions that give the size of one of a program's texts, and that copy it.
type Getters =
    (unsafe extern "C" fn(Program, *mut usize) -> c_int, unsafe extern "C" fn(Program, *mut c_char) -> c_int);

/// The signatures are those of nvrtc.h. Each function returns 0 if it succeeds.
struct Nvrtc {
    create: unsafe extern "C" fn(*mut Program, Text, Text, c_int, *const Text, *const Text) -> c_int,
    compile: unsafe extern "C" fn(Program, c_int, *const Text) -> c_int,
    destroy: unsafe extern "C" fn(*mut Program) -> c_int,
    log: Getters,
    ptx: Getters,
    _library: Library,
}

/// The major and minor version of CUDA that NVRTC comes from. An older driver cannot read its PTX.
pub fn cuda_version() -> (i32, i32) {
    let mut parts = scanpath_cache::NVRTC.version.split('.').map(|part| part.parse().expect("it is numbers"));
    (parts.next().unwrap_or(0), parts.next().unwrap_or(0))
}

/// Loads NVRTC from the cache, fetching it if need be.
fn load() -> Result<Nvrtc> {
    let folder = scanpath_cache::NVRTC.ensure()?;
    let (major, minor) = cuda_version();
    // Once this is in the process, NVRTC finds it by its bare name.
    scanpath_cache::preload(&folder, &[&format!("libnvrtc-builtins.so.{major}.{minor}")])?;
    // SAFETY: NVIDIA's library has no preconditions, and it is kept for as long as its functions are.
    let open = || unsafe {
        let library = Library::new(folder.join(format!("libnvrtc.so.{major}")))?;
        Ok(Nvrtc {
            create: *library.get("nvrtcCreateProgram")?,
            compile: *library.get("nvrtcCompileProgram")?,
            destroy: *library.get("nvrtcDestroyProgram")?,
            log: (*library.get("nvrtcGetProgramLogSize")?, *library.get("nvrtcGetProgramLog")?),
            ptx: (*library.get("nvrtcGetPTXSize")?, *library.get("nvrtcGetPTX")?),
            _library: library,
        })
    };
    open().map_err(|cause: libloading::Error| scanpath_cache::damaged(&folder, &cause))
}

/// # Safety
///
/// `program` must have been created, and not yet destroyed.
unsafe fn text_of(program: Program, (measure, copy): Getters) -> Option<String> {
    let mut size = 0;
    // SAFETY: it writes only the size.
    if unsafe { measure(program, &raw mut size) } != 0 {
        return None;
    }
    let mut bytes = vec![0_u8; size];
    // SAFETY: there is room for the text and its closing 0.
    if unsafe { copy(program, bytes.as_mut_ptr().cast()) } != 0 {
        return None;
    }
    Some(CStr::from_bytes_until_nul(&bytes).ok()?.to_string_lossy().into_owned())
}

pub fn compile(kernel: &Kernel) -> Result<Ptx> {
    static LOADED: OnceLock<Result<Nvrtc>> = OnceLock::new();
    let nvrtc = LOADED.get_or_init(load).as_ref().map_err(Error::clone)?;
    let name = format!("{}.cu", kernel.name);
    let [source, file] = [kernel.source, &name].map(|text| CString::new(text).expect("it has no 0 byte"));
    let mut program = null_mut();
    // SAFETY: each text ends in 0 and outlives the program, which is used only until it is destroyed.
    unsafe {
        let status = (nvrtc.create)(&raw mut program, source.as_ptr(), file.as_ptr(), 0, null(), null());
        if status != 0 {
            return Err(Error::failed(format!("NVRTC failed on {name} with error {status}")));
        }
        let compiled = (nvrtc.compile)(program, 1, [ARCHITECTURE.as_ptr()].as_ptr()) == 0;
        let ptx = if compiled { text_of(program, nvrtc.ptx) } else { None };
        let log = text_of(program, nvrtc.log).unwrap_or_default();
        (nvrtc.destroy)(&raw mut program);
        ptx.map(Ptx::from_src).ok_or_else(|| Error::failed(format!("{name} does not compile: {log}")))
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::super::KERNELS;
    use super::*;

    #[test]
    fn every_kernel_in_the_folder_compiles() {
        if !scanpath_cache::NVRTC.exists_here() {
            return scanpath_engine::terminal::note(
                "skipped: NVIDIA builds no NVRTC for this kind of machine",
            );
        }
        let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/kernels")).unwrap();
        for path in files.map(|file| file.unwrap().path()).filter(|path| path.extension().unwrap() == "cu") {
            let kernel =
                KERNELS.iter().find(|kernel| path.file_stem().unwrap() == kernel.name).expect("it is listed");
            assert!(compile(kernel).unwrap().to_src().contains(&format!(".entry {}(", kernel.name)));
        }
        let source = "__global__ void broken() { nothing; }";
        assert!(compile(&Kernel { source, ..KERNELS[0] }).unwrap_err().to_string().contains("nothing"));
    }

    #[test]
    fn a_toolkit_on_the_library_path_is_not_used() {
        let toolkit = tempfile::tempdir().unwrap();
        for name in ["libnvrtc.so".to_owned(), format!("libnvrtc.so.{}", cuda_version().0)] {
            let mut empty = Command::new("c++");
            empty.args(["-shared", "-x", "c++", "/dev/null", "-o"]).arg(toolkit.path().join(name));
            assert!(empty.status().unwrap().success());
        }
        // The loader reads its path only when a process starts.
        let again = Command::new(std::env::current_exe().unwrap())
            .arg("every_kernel_in_the_folder_compiles")
            .env("LD_LIBRARY_PATH", toolkit.path())
            .output()
            .unwrap();
        assert!(String::from_utf8_lossy(&again.stdout).contains("ok. 1 passed"), "{again:?}");
    }
}
