//! The ways in which one request fails, recovered from the library's errors.

use std::error::Error as StdError;
use std::fmt::{self, Display};

use object_store::path;
use tailrace_model::{Error, printable};

use crate::refusal::{Action, Refusal, Remedies};

#[derive(Clone, Debug)]
pub enum Failure {
    /// The server answered, and said no.
    Refused(Refusal),
    /// The object is no longer the one that was listed.
    Replaced,
    /// A key that the library would change or can't hold.
    OddKey(String),
    /// Anything that is already in words.
    Other(Error),
}

impl Failure {
    pub fn is_gone(&self) -> bool {
        match self {
            Self::Refused(refusal) => refusal.is_gone(),
            other => matches!(other, Self::Replaced),
        }
    }

    pub fn explain(&self, action: Action, remedies: &Remedies) -> Error {
        match self {
            Self::Refused(refusal) => refusal.explain(action, remedies),
            Self::Replaced => Error::data("the object was replaced or deleted after it was listed"),
            Self::OddKey(key) => Error::data(format!("the key \"{}\" can't be read", printable(key))).remedy(
                "Rename or move it. A key may not start with `/`, hold `//` or a control character, or have `.` or \
                 `..` between slashes.",
            ),
            Self::Other(error) => error.clone(),
        }
    }
}

/// A reply that is not what a store of objects would send.
pub fn garbled(why: impl Display) -> Error {
    Error::config(format!("the server's reply can't be used: {why}"))
        .remedy("Check that `endpoint` names the storage API, and that no proxy changes its replies.")
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

impl From<object_store::Error> for Failure {
    fn from(error: object_store::Error) -> Self {
        let causes = || std::iter::successors(Some(&error as &(dyn StdError + 'static)), |&error| error.source());
        let known = causes().find_map(|cause| match cause.downcast_ref() {
            Some(path::Error::EmptySegment { path } | path::Error::BadSegment { path, .. }) => {
                Some(Self::OddKey(path.clone()))
            }
            _ => cause.downcast_ref().cloned().or_else(|| cause.downcast_ref().cloned().map(Self::Other)),
        });
        // The outer errors quote the URL, and the innermost says what was wrong.
        known.unwrap_or_else(|| garbled(printable(&causes().last().unwrap_or(&error).to_string())).into())
    }
}

/// Only for passing through the library. The operator sees [`Failure::explain`].
impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the request failed")
    }
}

impl StdError for Failure {}
