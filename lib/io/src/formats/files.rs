//! What readers and writers ask of the file system, whatever the format.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use scanpath_engine::error::{Error, Result};

/// The files in `folder` that are not hidden, in order of name.
pub fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = std::fs::read_dir(folder).map_err(|cause| Error::in_file(folder, cause))?;
    let mut files: Vec<PathBuf> = entries
        .filter_map(|entry| Some(entry.ok()?.path()))
        .filter(|path| !path.is_dir() && !lower_name(path).starts_with('.'))
        .collect();
    files.sort();
    Ok(files)
}

/// The name of `file`, in lower case.
pub fn lower_name(file: &Path) -> String {
    file.file_name().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// `extensions` are in lower case.
pub fn has_extension(file: &Path, extensions: &[&str]) -> bool {
    lower_name(file).rsplit_once('.').is_some_and(|(_, extension)| extensions.contains(&extension))
}

/// The folder that holds `file`: `.` for a bare name.
pub fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// The one of `files` that has the earliest of `names`, which are in lower case.
pub fn first_named(files: &[PathBuf], names: &[&str]) -> Option<PathBuf> {
    names.iter().find_map(|name| files.iter().find(|file| lower_name(file) == *name)).cloned()
}

/// The first bytes of the file at `path`.
pub fn signature(path: &Path) -> Result<Vec<u8>> {
    if path.exists() && !path.is_file() {
        return Err(Error::in_file(path, "not a regular file"));
    }
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(16).read_to_end(&mut bytes))
        .map_err(|cause| Error::in_file(path, cause))?;
    Ok(bytes)
}

/// Replaces the file at `path`, which only its owner can then read. It is on the disk, and whole, when this
/// returns.
pub fn write_whole(path: &Path, bytes: &[u8]) -> io::Result<()> {
    std::fs::create_dir_all(folder_of(path))?;
    let mut new = tempfile::NamedTempFile::new_in(folder_of(path))?;
    new.write_all(bytes)?;
    new.as_file().sync_all()?;
    new.persist(path).map(drop).map_err(|fault| fault.error)
}

/// Removes `folder` with all that is in it, if it is there.
pub fn remove_folder(folder: &Path) -> io::Result<()> {
    match std::fs::remove_dir_all(folder) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(()),
        other => other,
    }
}
