//! What readers ask of the file system before they choose a format.

use std::io::Read;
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
