//! Loads liblsl, and the few functions of its C interface that scanpath calls.

use std::ffi::{c_char, c_void};
use std::sync::Mutex;

use scanpath_cache::LSL;
use scanpath_engine::error::{Error, Result};
use scanpath_engine::locks::lock;

const PATH_VARIABLE: &str = "SCANPATH_LIBLSL";

pub type Handle = *mut c_void;

macro_rules! functions {
    ($($name:ident($($argument:ty),*) $(-> $result:ty)?;)*) => {
        pub struct Library {
            $(pub $name: unsafe extern "C" fn($($argument),*) $(-> $result)?,)*
        }

        impl Library {
            fn load(path: &std::ffi::OsStr) -> Result<Self, libloading::Error> {
                // SAFETY: liblsl is safe to initialise, its headers give these types, and it stays loaded.
                unsafe {
                    let library = Box::leak(Box::new(libloading::Library::new(path)?));
                    Ok(Self { $($name: *library.get(concat!("lsl_", stringify!($name)))?,)* })
                }
            }
        }
    };
}

functions! {
    local_clock() -> f64;
    create_continuous_resolver(f64) -> Handle;
    resolver_results(Handle, *mut Handle, u32) -> i32;
    destroy_continuous_resolver(Handle);
    create_streaminfo(*const c_char, *const c_char, i32, f64, i32, *const c_char) -> Handle;
    get_desc(Handle) -> Handle;
    append_child(Handle, *const c_char) -> Handle;
    append_child_value(Handle, *const c_char, *const c_char) -> Handle;
    destroy_streaminfo(Handle);
    get_name(Handle) -> *const c_char;
    get_source_id(Handle) -> *const c_char;
    get_hostname(Handle) -> *const c_char;
    get_uid(Handle) -> *const c_char;
    get_xml(Handle) -> *mut c_char;
    get_channel_count(Handle) -> i32;
    destroy_string(*mut c_char);
    create_inlet(Handle, i32, i32, i32) -> Handle;
    destroy_inlet(Handle);
    get_fullinfo(Handle, f64, *mut i32) -> Handle;
    set_postprocessing(Handle, u32) -> i32;
    time_correction(Handle, f64, *mut i32) -> f64;
    open_stream(Handle, f64, *mut i32);
    pull_sample_d(Handle, *mut f64, i32, f64, *mut i32) -> f64;
    pull_sample_str(Handle, *mut *mut c_char, i32, f64, *mut i32) -> f64;
    create_outlet(Handle, i32, i32) -> Handle;
    destroy_outlet(Handle);
    have_consumers(Handle) -> i32;
    push_sample_strt(Handle, *const *const c_char, f64) -> i32;
}

/// Loads the liblsl that `SCANPATH_LIBLSL` names, or else the one in the cache. A failure is not remembered.
pub fn library() -> Result<&'static Library> {
    static LOADED: Mutex<Option<&Library>> = Mutex::new(None);
    let mut loaded = lock(&LOADED);
    if let Some(library) = *loaded {
        return Ok(library);
    }
    let help = format!("{PATH_VARIABLE} can name a liblsl of your own, such as conda-forge's");
    let path = match std::env::var_os(PATH_VARIABLE) {
        Some(path) => path.into(),
        None => {
            let folder = LSL.ensure().map_err(|error| Error::failed(format!("{error}\nhelp: {help}")))?;
            folder.join(libloading::library_filename("lsl"))
        }
    };
    let library = Library::load(path.as_os_str()).map_err(|cause| {
        let cause = std::error::Error::source(&cause).unwrap_or(&cause);
        Error::failed(format!("LSL needs liblsl, and {} does not load ({cause}); {help}", path.display()))
    })?;
    Ok(*loaded.insert(Box::leak(Box::new(library))))
}
