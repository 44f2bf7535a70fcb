//! Files in a bucket.

use std::collections::HashMap;
use std::io::{self, Read};
use std::sync::Arc;

use tailrace_model::{Bucket, Files, Object, Result};

use super::names;
use super::pattern::Pattern;
use super::store::{Entry, Listing, Stat, Store};
use super::task::nanos;

/// The objects that one pattern named when they were listed. Each is read only as it was then.
pub struct Objects {
    bucket: Arc<dyn Bucket>,
    pattern: Pattern,
    listed: HashMap<String, Object>,
}

impl Objects {
    pub fn new(files: &Files, bucket: Arc<dyn Bucket>) -> Result<Self> {
        let path = files.pattern.trim_start_matches("./").trim_start_matches('/');
        let list = |pattern: &Pattern| bucket.list(&pattern.prefix, pattern.depth > 1);
        let glob = Pattern::glob(path).transpose()?;
        let may_be_file = glob.is_none() && !path.ends_with('/') && !matches!(path, "" | ".");
        let mut pattern = glob.unwrap_or_else(|| Pattern::folder(path, files.format));
        let mut objects = list(&pattern)?;
        // A bucket has no folders but those that hold something.
        if objects.is_empty() && may_be_file {
            pattern = Pattern::file(path);
            objects = list(&pattern)?;
        }
        Ok(Self { pattern, listed: objects.into_iter().map(|object| (object.key.clone(), object)).collect(), bucket })
    }

    fn entry(&self, object: &Object) -> Option<Entry> {
        let relative = object.key.strip_prefix(&self.pattern.prefix)?;
        if !self.pattern.is_outright() && relative.split('/').any(names::is_ignored) {
            return None;
        }
        let modified = nanos(object.modified);
        let stat = Stat { size: object.size, modified, touched: modified, identity: 0 };
        Some(self.pattern.entry(relative)?(object.key.clone().into(), stat))
    }
}

impl Store for Objects {
    fn list(&self) -> Result<Listing> {
        Ok(Listing {
            entries: self.listed.values().filter_map(|object| self.entry(object)).collect(),
            ..Listing::default()
        })
    }

    fn open(&self, entry: &Entry) -> io::Result<Box<dyn Read + Send>> {
        self.bucket.read(self.listed.get(&entry.name).ok_or(io::ErrorKind::NotFound)?)
    }
}
