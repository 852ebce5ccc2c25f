//! The folders in the cache, each of which is whole or absent.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use scanpath_engine::error::{Error, Result};
use scanpath_engine::notices;
use sha2::{Digest, Sha256};

/// `SCANPATH_CACHE`, or else `scanpath` in the platform's cache folder.
pub fn root() -> Result<PathBuf> {
    let chosen = std::env::var_os("SCANPATH_CACHE").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    chosen
        .or_else(|| Some(dirs::cache_dir()?.join("scanpath")))
        .and_then(|folder| std::path::absolute(folder).ok())
        .ok_or_else(|| Error::failed("there is no cache folder; set SCANPATH_CACHE to one"))
}

/// A name for `contents`: the first `bytes` of their SHA-256, in hex.
pub fn short_digest(contents: impl AsRef<[u8]>, bytes: usize) -> String {
    hex::encode(&Sha256::digest(contents)[..bytes])
}

/// The entry `name`, if it is there.
pub fn find(name: &str) -> Option<PathBuf> {
    Some(root().ok()?.join(name)).filter(|folder| folder.is_dir())
}

/// The entry `name`, made first by `fill` if it is missing.
///
/// It appears by one rename, so neither a killed process nor a second one sees part of it.
pub fn ensure(name: &str, fill: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let folder = root()?.join(name);
    if folder.is_dir() {
        return Ok(folder);
    }
    let unwritable =
        |cause| Error::writing(&folder, format_args!("{cause}; SCANPATH_CACHE can name another folder"));
    let staging = folder.with_added_extension("part");
    fs::create_dir_all(folder.parent().expect("it is inside the cache")).map_err(unwritable)?;
    let lock = File::create(folder.with_added_extension("lock")).map_err(unwritable)?;
    if let Err(TryLockError::WouldBlock) = lock.try_lock() {
        notices::note("fetching", format_args!("waiting for another scanpath that is fetching {name}"));
    }
    lock.lock().map_err(unwritable)?;
    if !folder.is_dir() {
        // What a killed process left, if anything.
        let _ = fs::remove_dir_all(&staging);
        fs::create_dir(&staging).map_err(unwritable)?;
        if let Err(error) = fill(&staging) {
            let _ = fs::remove_dir_all(&staging);
            return Err(Error::failed(format!(
                "cannot fetch {name}: {error}\nhelp: try again, or set SCANPATH_CACHE to a copy of the cache \
                 from a machine where `scanpath setup` has run"
            )));
        }
        fs::rename(&staging, &folder).map_err(unwritable)?;
    }
    Ok(folder)
}

/// Loads the shared libraries `names` from `folder`, for as long as the process lives.
pub fn preload(folder: &Path, names: &[&str]) -> Result<()> {
    for path in names.iter().map(|name| folder.join(name)) {
        // SAFETY: these are their publishers' builds, checked by checksum, and safe to initialise.
        let library = unsafe { libloading::Library::new(&path) };
        std::mem::forget(library.map_err(|cause| damaged(folder, &cause))?);
    }
    Ok(())
}

/// The error for an entry that is there but cannot be used.
pub fn damaged(folder: &Path, cause: &dyn std::error::Error) -> Error {
    let detail = cause.source().map(|source| format!(" ({source})")).unwrap_or_default();
    Error::failed(format!("{cause}{detail}; delete {} and run `scanpath setup`", folder.display()))
}
