//! Keeps two commands from writing one output, and an earlier result until the new run has started.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use same_file::Handle;
use tempfile::TempPath;

use crate::error::{Error, Result};
use crate::formats::files::folder_of;

fn taken() -> io::Error {
    io::Error::other("another command is writing it; wait for that, or choose another --out")
}

/// Locks `file`, which has been opened at `path`. Where the file system has no locks, it goes without.
fn lock(file: File, path: &Path) -> io::Result<File> {
    let is_held = matches!(file.try_lock(), Err(TryLockError::WouldBlock));
    // Whoever held it a moment ago may have put another in its place.
    let is_still_there = Handle::from_path(path).ok() == Some(Handle::from_file(file.try_clone()?)?);
    if is_held || !is_still_there { Err(taken()) } else { Ok(file) }
}

/// Makes `folder` if need be. No other command can claim it while the result is kept.
pub fn claim_folder(folder: &Path) -> Result<File> {
    let claimed = fs::create_dir_all(folder).and_then(|()| lock(File::open(folder)?, folder));
    claimed.map_err(|cause| Error::writing(folder, cause))
}

/// A new file that will take the place of any old one. Both are locked.
pub struct Replacement {
    pub file: File,
    path: PathBuf,
    /// `None` for a pipe or a device, which is written as it is.
    hidden: Option<TempPath>,
    old: Option<File>,
}

impl Replacement {
    pub fn begin(path: &Path) -> io::Result<Self> {
        let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        fs::create_dir_all(folder_of(&path))?;
        let old = match File::options().write(true).open(&path) {
            Ok(file) if !file.metadata()?.is_file() => {
                return Ok(Self { file, path, hidden: None, old: None });
            }
            Ok(file) => Some(lock(file, &path)?),
            Err(cause) if cause.kind() == ErrorKind::NotFound => None,
            Err(cause) => return Err(cause),
        };
        let mode =
            old.as_ref().map(File::metadata).transpose()?.map_or(0o666, |old| old.permissions().mode());
        let mut builder = tempfile::Builder::new();
        let new = builder.prefix(".scanpath").permissions(PermissionsExt::from_mode(mode));
        let (file, hidden) = new.tempfile_in(folder_of(&path))?.into_parts();
        Ok(Self { file: lock(file, &hidden)?, path, hidden: Some(hidden), old })
    }

    /// Gives the new file its name. It stays locked while the result is kept.
    pub fn put_in_place(self) -> Result<File> {
        let moved = match (self.hidden, self.old) {
            (None, _) => Ok(()),
            (Some(hidden), None) if !self.path.is_symlink() => hidden.persist_noclobber(&self.path),
            (Some(hidden), _old) => hidden.persist(&self.path),
        };
        let cause = |error: io::Error| if error.kind() == ErrorKind::AlreadyExists { taken() } else { error };
        moved.map(|()| self.file).map_err(|refusal| Error::writing(&self.path, cause(refusal.error)))
    }
}
