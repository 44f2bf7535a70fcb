//! Making errors.

use std::fmt::Display;

use crate::{Error, ErrorKind};

/// A result with the connector's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// An error with no remedy yet.
    pub fn new(kind: ErrorKind, message: impl Display) -> Self {
        Self { kind, message: message.to_string(), remedy: String::new(), retry_after_ms: None }
    }

    /// A passing fault.
    pub fn retry(message: impl Display) -> Self {
        Self::new(ErrorKind::Retry, message)
    }

    /// A wrong setting.
    pub fn config(message: impl Display) -> Self {
        Self::new(ErrorKind::Config, message)
    }

    /// A fault in the connector or the host.
    pub fn bug(message: impl Display) -> Self {
        Self::new(ErrorKind::Bug, message)
    }

    /// Says what the operator can do about it.
    #[must_use]
    pub fn remedy(self, remedy: impl Display) -> Self {
        Self { remedy: remedy.to_string(), ..self }
    }
}
