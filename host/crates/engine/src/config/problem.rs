//! One thing that is wrong with a config.

use std::fmt;

use serde::Serialize;
use tailrace_model::{Error, Result, printable};

/// What is wrong, where, and what to do.
#[derive(Clone, Debug, Eq, PartialEq, Serialize)]
pub struct Problem {
    /// The config file.
    pub file: String,
    /// The line, from 1.
    pub line: Option<usize>,
    /// That line's text, without any value that could be a secret.
    pub excerpt: Option<String>,
    /// The setting's dotted path.
    pub key: String,
    /// What is wrong.
    pub message: String,
    /// What to do about it; empty if that is plain.
    pub remedy: String,
}

impl Problem {
    /// One error that lists the problems, if there are any.
    pub fn refuse(problems: &[Self]) -> Result<()> {
        if problems.is_empty() { Ok(()) } else { Err(Self::error(problems)) }
    }

    pub(crate) fn error(problems: &[Self]) -> Error {
        Error::config(problems.iter().map(Self::to_string).collect::<Vec<_>>().join("\n"))
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        write!(f, "{}{line}: {}", printable(&self.file), printable(&self.message))?;
        if let Some(excerpt) = &self.excerpt {
            write!(f, "\n    | {}", printable(excerpt))?;
        }
        if !self.remedy.is_empty() {
            write!(f, "\n    {}", printable(&self.remedy))?;
        }
        Ok(())
    }
}
