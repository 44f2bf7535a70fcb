//! Where files are kept. Everything else in the file source goes through this one trait.

use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;

use tailrace_model::{Error, Result};

/// What can be learned of a file without opening it. It only ever spares a look at the content.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub struct Stat {
    pub size: u64,
    /// When its content last changed, in nanoseconds since 1970.
    pub modified: i64,
    /// When anything about it last changed. Unlike `modified`, tools can't set it back.
    pub touched: i64,
    /// A number that stays with the file when it is renamed, or 0.
    pub identity: u64,
}

/// A file in a listing.
#[derive(Clone, Debug)]
pub struct Entry {
    /// Its name in the cursor and in messages.
    pub name: String,
    /// How the store finds it.
    pub path: PathBuf,
    pub stat: Stat,
    /// Whether the pattern matches it. If not, it matches the name that the file had before it was rotated.
    pub matched: bool,
}

/// The files that a pattern leads to, in any order.
#[derive(Default)]
pub struct Listing {
    pub entries: Vec<Entry>,
    /// The places that could not be listed.
    pub faults: Vec<Error>,
    /// Why there are no entries, if that is because the file or folder that the pattern names doesn't exist.
    pub absence: Option<Error>,
}

/// A place that holds files.
pub trait Store: Send + Sync {
    fn list(&self) -> Result<Listing>;

    /// Reads a file from its start. Fails with `NotFound` if the name no longer leads to the file that was listed.
    fn open(&self, entry: &Entry) -> io::Result<Box<dyn Read + Send>>;

    /// The same file for reading in any order, where the store has that.
    fn seekable(&self, _entry: &Entry) -> Option<io::Result<File>> {
        None
    }
}
