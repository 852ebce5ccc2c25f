//! The one error type. Its variant decides the exit status.

use std::fmt::Display;
use std::path::Path;

/// A value, or an [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What ends a run. It is shown under the name of the node that it came from.
#[derive(Debug, Clone, thiserror::Error)]
pub enum Error {
    /// The command line, the graph or an input is wrong: exit status 2.
    #[error("{0}")]
    Input(String),
    /// Something failed while running: exit status 1.
    #[error("{0}")]
    Failed(String),
}

/// The variant decides a gRPC client's status too.
impl From<Error> for tonic::Status {
    fn from(error: Error) -> Self {
        match error {
            Error::Input(message) => Self::failed_precondition(message),
            Error::Failed(message) => Self::internal(message),
        }
    }
}

impl Error {
    /// A fault in the graph or in an input.
    pub fn input(message: impl Display) -> Self {
        Self::Input(message.to_string())
    }

    /// A failure while running.
    pub fn failed(message: impl Display) -> Self {
        Self::Failed(message.to_string())
    }

    /// A fault in the input file at `path`.
    pub fn in_file(path: &Path, message: impl Display) -> Self {
        Self::Input(format!("{}: {message}", path.display()))
    }

    /// A failure to write the file at `path`.
    pub fn writing(path: &Path, cause: impl Display) -> Self {
        Self::Failed(format!("cannot write {}: {cause}", path.display()))
    }

    /// The same error, saying first where it happened.
    #[doc(hidden)]
    pub fn within(self, place: impl Display) -> Self {
        match self {
            Self::Input(message) => Self::Input(format!("{place}: {message}")),
            Self::Failed(message) => Self::Failed(format!("{place}: {message}")),
        }
    }

    #[doc(hidden)]
    pub fn exit_status(&self) -> u8 {
        match self {
            Self::Input(_) => 2,
            Self::Failed(_) => 1,
        }
    }
}
