//! Where media come from.

use std::fmt;
use std::path::{Path, PathBuf};

use scanpath_engine::error::Error;

#[derive(Debug, Clone, PartialEq)]
pub enum Input {
    File(PathBuf),
    Uri(String),
    /// An RTSP address whose server reports when each packet was captured.
    Stamped(String),
    /// The user's own elements, in GStreamer's syntax.
    Description(String),
    /// A run log, whose packets need no pipeline.
    Log,
}

impl Input {
    /// A file, unless `path` is a URI or a camera.
    pub fn at(path: &Path) -> Self {
        match path.to_str() {
            Some(device) if device.starts_with("/dev/video") || device.starts_with("/dev/v4l/") => {
                Self::Uri(format!("v4l2://{device}"))
            }
            Some(uri)
                if uri
                    .split_once("://")
                    .is_some_and(|(scheme, _)| scheme.chars().all(char::is_alphanumeric))
                    && !path.exists() =>
            {
                Self::Uri(uri.to_owned())
            }
            _ => Self::File(path.to_owned()),
        }
    }

    pub fn file(&self) -> Option<&Path> {
        if let Self::File(path) = self { Some(path) } else { None }
    }

    /// Whether both are the same input, even if they name its file by different paths.
    pub fn is_same(&self, other: &Self) -> bool {
        let files = self.file().zip(other.file());
        self == other
            || files.is_some_and(|(own, other)| same_file::is_same_file(own, other).unwrap_or(false))
    }

    pub fn fault(&self, message: impl fmt::Display) -> Error {
        Error::input(format!("{self}: {message}"))
    }
}

impl fmt::Display for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(f),
            // The password is left out, since messages end up in logs.
            Self::Uri(uri) | Self::Stamped(uri) => match uri.split_once("://").zip(uri.rsplit_once('@')) {
                Some(((scheme, _), (_, host))) => write!(f, "{scheme}://{host}"),
                None => f.write_str(uri),
            },
            Self::Description(_) => f.write_str("the pipeline"),
            Self::Log => f.write_str("the run log"),
        }
    }
}
