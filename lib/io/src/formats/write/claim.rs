//! Keeps two commands from writing one output, and an earlier result until the new run has succeeded.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use same_file::Handle;
use scanpath_engine::error::{Error, Result};
use tempfile::TempPath;

use super::edits;
use crate::formats::files::folder_of;

fn taken() -> io::Error {
    io::Error::other("another command is writing it; wait for that, or choose another --out")
}

/// Locks `file`, which has been opened at `path`. Where the file system has no locks, it goes without.
fn lock(file: File, path: &Path) -> io::Result<File> {
    let is_held = matches!(file.try_lock(), Err(TryLockError::WouldBlock));
    // The previous holder of the lock may have replaced the file.
    let is_still_there = Handle::from_path(path).ok() == Some(Handle::from_file(file.try_clone()?)?);
    if is_held || !is_still_there { Err(taken()) } else { Ok(file) }
}

/// Makes `folder` if need be. No other command can claim it while the result is kept.
pub fn claim_folder(folder: &Path) -> Result<File> {
    let claimed = fs::create_dir_all(folder).and_then(|()| lock(File::open(folder)?, folder));
    claimed.map_err(|cause| Error::writing(folder, cause))
}

/// What the file at `path` is called until its run has succeeded: `looks.partial.csv` for `looks.csv`.
pub fn unfinished_name(path: &Path) -> PathBuf {
    let mut name = path.with_extension("").with_added_extension("partial");
    name.add_extension(path.extension().unwrap_or_default());
    name
}

/// Locks the file at `path`, if there is one.
fn lock_existing(path: &Path) -> io::Result<Option<File>> {
    match File::options().write(true).open(path) {
        Ok(file) if file.metadata()?.is_file() => lock(file, path).map(Some),
        Ok(device) => Ok(Some(device)),
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
        Err(cause) => Err(cause),
    }
}

/// A new file that will take the place of any old one. It is hidden until its run starts, has its
/// [`unfinished_name`] while that goes on, and gets its own name once that has succeeded.
pub struct Replacement {
    pub file: File,
    /// The file's final path, with symbolic links resolved.
    path: PathBuf,
    /// Where it is while the run goes on. A pipe or a device is written as it is, and has no other name.
    pub unfinished: PathBuf,
    hidden: Option<TempPath>,
    /// The files that it replaces, which stay locked: the earlier result, and what a failed run has left.
    old: [Option<File>; 2],
    /// Whether people correct such a file by hand, so that it is replaced only if nobody has.
    may_be_edited: bool,
}

impl Replacement {
    pub fn begin(named: &Path, may_be_edited: bool) -> Result<Self> {
        let path = named.canonicalize().unwrap_or_else(|_| named.to_owned());
        if may_be_edited {
            edits::refuse_if_edited(named)?;
        }
        let begin = || {
            fs::create_dir_all(folder_of(&path))?;
            let old = lock_existing(&path)?;
            let about = old.as_ref().map(File::metadata).transpose()?;
            if let Some(file) = old.as_ref().filter(|_| about.as_ref().is_some_and(|about| !about.is_file()))
            {
                let file = file.try_clone()?;
                let unfinished = path.clone();
                return Ok(Self {
                    file,
                    path,
                    unfinished,
                    hidden: None,
                    old: [None, None],
                    may_be_edited: false,
                });
            }
            let unfinished = unfinished_name(named);
            let old = [old, lock_existing(&unfinished)?];
            let mode = about.map_or(0o666, |about| about.permissions().mode());
            let mut builder = tempfile::Builder::new();
            let new = builder.prefix(".scanpath").permissions(PermissionsExt::from_mode(mode));
            let (file, hidden) = new.tempfile_in(folder_of(&unfinished))?.into_parts();
            Ok(Self {
                file: lock(file, &hidden)?,
                path,
                unfinished,
                hidden: Some(hidden),
                old,
                may_be_edited,
            })
        };
        begin().map_err(|cause: io::Error| Error::writing(named, cause))
    }

    /// Gives the new file its unfinished name.
    pub fn start(&mut self) -> Result<()> {
        let Some(hidden) = self.hidden.take() else { return Ok(()) };
        let replaces = self.old[1].is_some() || self.unfinished.is_symlink();
        let moved = if replaces {
            hidden.persist(&self.unfinished)
        } else {
            hidden.persist_noclobber(&self.unfinished)
        };
        let cause = |error: io::Error| if error.kind() == ErrorKind::AlreadyExists { taken() } else { error };
        moved.map_err(|refusal| Error::writing(&self.path, cause(refusal.error)))
    }

    /// Puts the new file in the place of the earlier result. If its node has deleted it, having nothing to
    /// write, the earlier result is deleted too.
    pub fn finish(self) -> Result<()> {
        let Self { file, path, unfinished, may_be_edited, .. } = &self;
        let finish = || {
            if unfinished == path {
                return Ok(());
            } else if !unfinished.exists() {
                return if path.exists() { fs::remove_file(path) } else { Ok(()) };
            }
            file.sync_all()?;
            if *may_be_edited {
                edits::keep_unless_as_written(path, unfinished)?;
            }
            match fs::rename(unfinished, path) {
                // The path is a link to another disk.
                Err(cause) if cause.kind() == ErrorKind::CrossesDevices => {
                    fs::copy(unfinished, path).and_then(|_| fs::remove_file(unfinished))?;
                }
                moved => moved?,
            }
            if *may_be_edited { edits::remember(path, None) } else { Ok(()) }
        };
        finish().map_err(|cause| Error::writing(path, cause))
    }

    /// Leaves the file under its unfinished name, and returns that name. An empty file is deleted instead.
    pub fn abandon(self) -> Option<PathBuf> {
        let length = self.unfinished.metadata().ok().filter(|about| about.is_file())?.len();
        if length == 0 && fs::remove_file(&self.unfinished).is_ok() {
            return None;
        }
        Some(self.unfinished)
    }
}
