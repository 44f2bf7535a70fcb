//! Files on this machine: one file, a folder or a glob.

use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};
use jiff::Timestamp;
use tailrace_model::{Error, FileFormat, Files, Result, printable};
use walkdir::WalkDir;

use super::names;
use super::store::{Entry, Listing, Stat, Store};

/// Which files under the root are meant.
enum Selection {
    File(String),
    Folder(Option<FileFormat>),
    Glob(GlobMatcher),
}

/// The files that one pattern names.
pub struct Local {
    root: PathBuf,
    /// The root as the pattern spells it, which starts each file's name.
    prefix: String,
    depth: usize,
    selection: Selection,
}

impl Local {
    pub fn new(files: &Files) -> Result<Self> {
        let pattern = files.pattern.trim_start_matches("./");
        let path = Path::new(".").join(&files.base).join(pattern);
        let wildcard = pattern.find(['*', '?', '[', '{']).filter(|_| !path.exists());
        if wildcard.is_none() && path.is_dir() {
            let prefix =
                if matches!(pattern, "" | ".") { String::new() } else { format!("{}/", pattern.trim_end_matches('/')) };
            return Ok(Self { root: path, prefix, depth: usize::MAX, selection: Selection::Folder(files.format) });
        }
        let (prefix, rest) =
            pattern.split_at(pattern[..wildcard.unwrap_or(pattern.len())].rfind('/').map_or(0, |at| at + 1));
        let selection = match wildcard {
            None => Selection::File(rest.into()),
            Some(_) => {
                let glob = GlobBuilder::new(rest).literal_separator(true).build().map_err(|error| {
                    Error::config(format!("`{}` is not a valid pattern: {}", printable(pattern), error.kind()))
                })?;
                Selection::Glob(glob.compile_matcher())
            }
        };
        let depth = if rest.contains("**") { usize::MAX } else { rest.split('/').count() };
        Ok(Self { root: Path::new(".").join(&files.base).join(prefix), prefix: prefix.into(), depth, selection })
    }

    fn matches(&self, relative: &str) -> bool {
        match &self.selection {
            Selection::File(name) => name == relative,
            Selection::Folder(format) => names::is_data(relative.rsplit('/').next().unwrap_or(relative), *format),
            Selection::Glob(glob) => glob.is_match(relative),
        }
    }

    /// The entry for a path under the root, if it is a file that is meant.
    fn entry(&self, path: PathBuf) -> io::Result<Option<Entry>> {
        let relative = path.strip_prefix(&self.root).unwrap_or(&path).to_string_lossy();
        let relative = relative.replace(std::path::MAIN_SEPARATOR, "/");
        let matched = self.matches(&relative);
        if !matched && !self.matches(names::unrotated(&relative)) {
            return Ok(None);
        }
        let metadata = path.metadata()?;
        let name = format!("{}{relative}", self.prefix);
        Ok(metadata.is_file().then(|| Entry { name, path, stat: stat(&metadata), matched }))
    }

    fn file(entry: &Entry) -> io::Result<File> {
        let file = File::open(&entry.path)?;
        let now = stat(&file.metadata()?);
        if now.identity != entry.stat.identity || now.size < entry.stat.size {
            return Err(io::ErrorKind::NotFound.into());
        }
        Ok(file)
    }
}

impl Store for Local {
    fn list(&self) -> Result<Listing> {
        let named_outright = matches!(self.selection, Selection::File(_));
        let walk = WalkDir::new(&self.root).min_depth(1).max_depth(self.depth).follow_links(!named_outright);
        let walk = walk.into_iter().filter_entry(|found| {
            named_outright || found.depth() == 0 || !names::is_ignored(&found.file_name().to_string_lossy())
        });
        let mut listing = Listing::default();
        for found in walk {
            let (path, entry) = match found {
                Ok(found) => (found.path().to_owned(), self.entry(found.into_path())),
                // A link to a folder above leads only to files that are listed anyway.
                Err(error) if error.loop_ancestor().is_some() => continue,
                Err(error) => (
                    error.path().unwrap_or(&self.root).to_owned(),
                    Err(error.into_io_error().unwrap_or(io::ErrorKind::Other.into())),
                ),
            };
            match entry {
                Ok(entry) => listing.entries.extend(entry),
                Err(error) if error.kind() == io::ErrorKind::NotFound || path.ends_with("lost+found") => {}
                Err(error) => {
                    let path = printable(&path.to_string_lossy());
                    listing.faults.push(Error::system(format!("{path} can't be listed: {error}")));
                }
            }
        }
        Ok(listing)
    }

    fn open(&self, entry: &Entry) -> io::Result<Box<dyn Read + Send>> {
        Ok(Box::new(Self::file(entry)?))
    }

    fn seekable(&self, entry: &Entry) -> Option<io::Result<File>> {
        Some(Self::file(entry))
    }
}

fn stat(metadata: &Metadata) -> Stat {
    let modified = metadata.modified().ok().and_then(|time| Timestamp::try_from(time).ok());
    let modified = modified.map_or(0, super::task::nanos);
    #[cfg(unix)]
    let (touched, identity) = {
        use std::os::unix::fs::MetadataExt;
        (metadata.ctime().saturating_mul(1_000_000_000).saturating_add(metadata.ctime_nsec()), metadata.ino())
    };
    #[cfg(not(unix))]
    let (touched, identity) = (modified, 0);
    Stat { size: metadata.len(), modified, touched, identity }
}
