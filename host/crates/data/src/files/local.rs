//! Files on this machine: one file, a folder or a glob.

use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use tailrace_model::{Error, Files, Result, printable};
use walkdir::WalkDir;

use super::names;
use super::pattern::Pattern;
use super::store::{Entry, Listing, Stat, Store};

/// The files that one pattern names.
pub struct Local {
    root: PathBuf,
    pattern: Pattern,
    /// The file or folder that the pattern names, or that its glob starts in.
    named: PathBuf,
}

impl Local {
    pub fn new(files: &Files) -> Result<Self> {
        let (base, written) = (Path::new(".").join(&files.base), files.pattern.trim_start_matches("./"));
        let pattern = match base.join(written).metadata() {
            Ok(found) if found.is_dir() => Pattern::folder(written, files.format),
            Ok(_) => Pattern::file(written),
            Err(_) => Pattern::glob(written).transpose()?.unwrap_or_else(|| Pattern::file(written)),
        };
        let named = files.base.join(if pattern.is_outright() { written } else { &pattern.prefix });
        Ok(Self { root: base.join(&pattern.prefix), pattern, named })
    }

    /// The entry for a path under the root, if it is a file that is meant.
    fn entry(&self, path: PathBuf) -> io::Result<Option<Entry>> {
        let relative = path.strip_prefix(&self.root).unwrap_or(&path).to_string_lossy();
        let Some(entry) = self.pattern.entry(&relative.replace(std::path::MAIN_SEPARATOR, "/")) else {
            return Ok(None);
        };
        let metadata = path.metadata()?;
        Ok(metadata.is_file().then(|| entry(path, stat(&metadata))))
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
        let named_outright = self.pattern.is_outright();
        let walk = WalkDir::new(&self.root).min_depth(1).max_depth(self.pattern.depth).follow_links(!named_outright);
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
        if listing.entries.is_empty() && !Path::new(".").join(&self.named).exists() {
            let absence = Error::config(format!("{} doesn't exist", printable(&self.named.to_string_lossy())));
            listing.absence =
                Some(absence.remedy("Check the source's `files`. A relative path starts at the config file."));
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
