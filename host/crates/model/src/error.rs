//! The one error type: a kind that decides what happens next, a message and a remedy.

use std::fmt::Display;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// A result with Tailrace's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What kind of failure an [`Error`] is.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ErrorKind {
    /// A passing fault.
    Retry,
    /// A quota is used up.
    Quota,
    /// The credentials are malformed, wrong or revoked.
    Credentials,
    /// The account, or the connector, is not allowed to do this.
    Permission,
    /// A setting is wrong, or names something that doesn't exist.
    Config,
    /// The rows or files themselves are at fault.
    Data,
    /// Going on could lose or double rows, so the operator must choose.
    Held,
    /// This machine failed, as with a full disk.
    System,
    /// A fault in a connector or in the host.
    Bug,
}

impl ErrorKind {
    /// Whether only a person can mend it, so that waiting won't.
    pub fn needs_person(self) -> bool {
        !matches!(self, Self::Retry | Self::Quota)
    }
}

/// A failure, in words for the operator. It never holds a secret.
#[derive(Clone, Debug, Eq, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    /// What kind of failure this is.
    pub kind: ErrorKind,
    /// What went wrong.
    pub message: String,
    /// What the operator can do about it; empty if nothing.
    pub remedy: String,
    /// The least wait before another try, where a service named one.
    #[serde(skip)]
    pub retry_after: Option<Duration>,
}

impl Error {
    /// An error with no remedy yet.
    pub fn new(kind: ErrorKind, message: impl Display) -> Self {
        Self { kind, message: message.to_string(), remedy: String::new(), retry_after: None }
    }

    /// A wrong setting.
    pub fn config(message: impl Display) -> Self {
        Self::new(ErrorKind::Config, message)
    }

    /// Rows or files that can't be used.
    pub fn data(message: impl Display) -> Self {
        Self::new(ErrorKind::Data, message)
    }

    /// A failure of this machine.
    pub fn system(message: impl Display) -> Self {
        Self::new(ErrorKind::System, message)
    }

    /// A fault in the code.
    pub fn bug(message: impl Display) -> Self {
        Self::new(ErrorKind::Bug, message)
    }

    /// Says what to do about it.
    #[must_use]
    pub fn remedy(self, remedy: impl Display) -> Self {
        Self { remedy: remedy.to_string(), ..self }
    }

    /// Says where it happened, before the message.
    #[must_use]
    pub fn within(self, place: impl Display) -> Self {
        Self { message: format!("{place}: {}", self.message), ..self }
    }
}
