//! Which files a source's pattern means, wherever they are kept.

use std::path::PathBuf;

use globset::{GlobBuilder, GlobMatcher};
use tailrace_model::{Error, FileFormat, Result, printable};

use super::names;
use super::store::{Entry, Stat};

/// Which files under the prefix are meant.
enum Selection {
    File(String),
    Folder(Option<FileFormat>),
    Glob(GlobMatcher),
}

/// One file, a folder or a glob.
pub struct Pattern {
    /// The folder that holds all its files, as the pattern spells it: empty, or ending in `/`.
    pub prefix: String,
    /// How many levels below that a file may be.
    pub depth: usize,
    selection: Selection,
}

impl Pattern {
    pub fn folder(path: &str, format: Option<FileFormat>) -> Self {
        let prefix = if matches!(path, "" | ".") { String::new() } else { format!("{}/", path.trim_end_matches('/')) };
        Self { prefix, depth: usize::MAX, selection: Selection::Folder(format) }
    }

    pub fn file(path: &str) -> Self {
        let (prefix, name) = split(path, path.len());
        Self { prefix: prefix.into(), depth: 1, selection: Selection::File(name.into()) }
    }

    /// The pattern as a glob, if it has a wildcard.
    pub fn glob(pattern: &str) -> Option<Result<Self>> {
        let (prefix, rest) = split(pattern, pattern.find(['*', '?', '[', '{'])?);
        let depth = if rest.contains("**") { usize::MAX } else { rest.split('/').count() };
        Some(match GlobBuilder::new(rest).literal_separator(true).build() {
            Ok(glob) => Ok(Self { prefix: prefix.into(), depth, selection: Selection::Glob(glob.compile_matcher()) }),
            Err(error) => {
                Err(Error::config(format!("`{}` is not a valid pattern: {}", printable(pattern), error.kind())))
            }
        })
    }

    /// Whether it names one file outright, which is then read even if it looks hidden or temporary.
    pub fn is_outright(&self) -> bool {
        matches!(self.selection, Selection::File(_))
    }

    /// How to make the entry of a path under the prefix, if the pattern means it or the file that it was rotated from.
    pub fn entry(&self, relative: &str) -> Option<impl FnOnce(PathBuf, Stat) -> Entry + use<>> {
        let (name, matched) = (format!("{}{relative}", self.prefix), self.matches(relative));
        (matched || self.matches(names::unrotated(relative))).then_some(move |path, stat| Entry {
            name,
            path,
            stat,
            matched,
        })
    }

    fn matches(&self, relative: &str) -> bool {
        match &self.selection {
            Selection::File(name) => name == relative,
            Selection::Folder(format) => names::is_data(relative.rsplit('/').next().unwrap_or(relative), *format),
            Selection::Glob(glob) => glob.is_match(relative),
        }
    }
}

/// Splits after the last `/` that comes before `end`.
fn split(pattern: &str, end: usize) -> (&str, &str) {
    pattern.split_at(pattern[..end].rfind('/').map_or(0, |at| at + 1))
}
