//! A cursor's marks, found by file name and by content.

use std::collections::{BTreeSet, HashMap};

use tailrace_model::{Cursor, Error, ErrorKind, Result, printable};

use super::mark::{HEAD_BYTES, Mark, State, head_hash};
use super::names::unrotated;
use super::store::Entry;

const FILE: &str = "file:";

/// The cursor key of the file with this name.
pub fn file_key(name: &str) -> String {
    format!("{FILE}{name}")
}

/// The cursor key of content whose name has gone to another file. It is kept in case the content turns up again.
pub fn past_key(mark: &Mark) -> String {
    format!("past:{:x}", mark.position.hash)
}

/// The marks of one cursor.
#[derive(Default)]
pub struct Ledger<'c> {
    /// Every mark with its key, and its file's name if it has one.
    pub marks: Vec<(&'c str, Option<&'c str>, Mark)>,
    by_name: HashMap<&'c str, Mark>,
    /// Per content, the mark that knows it best.
    by_hash: HashMap<u128, Mark>,
    lengths_by_head: HashMap<u64, Vec<u64>>,
    /// Per log, the earliest change to it or to its rotations that has been seen.
    followed_since: HashMap<&'c str, i64>,
}

impl<'c> Ledger<'c> {
    /// Fails on a mark that it can't read, since ignoring one would send its file again.
    pub fn new(cursor: &'c Cursor) -> Result<Self> {
        let mut ledger = Self::default();
        for (key, text) in &cursor.0 {
            let mark = Mark::decode(text).ok_or_else(|| {
                Error::new(ErrorKind::Held, format!("the cursor's mark `{}` can't be read", printable(key)))
                    .remedy("Use the version of Tailrace that wrote this state, or a newer one.")
            })?;
            ledger.add(key, mark);
        }
        Ok(ledger)
    }

    fn add(&mut self, key: &'c str, mark: Mark) {
        let name = key.strip_prefix(FILE);
        self.marks.push((key, name, mark));
        if let Some(name) = name {
            self.by_name.insert(name, mark);
            let since = self.followed_since.entry(unrotated(name)).or_insert(i64::MAX);
            *since = mark.stat.modified.min(*since);
        }
        if mark.position.length > 0 {
            let rank = |mark: &Mark| (mark.position.reach(), mark.state == State::Done);
            let best = self.by_hash.entry(mark.position.hash).or_insert(mark);
            if rank(&mark) > rank(best) {
                *best = mark;
            }
            self.lengths_by_head.entry(mark.position.head).or_default().push(mark.position.length);
        }
    }

    pub fn by_name(&self, name: &str) -> Option<&Mark> {
        self.by_name.get(name)
    }

    pub fn by_hash(&self, hash: u128) -> Option<&Mark> {
        self.by_hash.get(&hash)
    }

    /// Whether a file is part of the source. One that the pattern misses is, if it was rotated from a file that the
    /// cursor follows since that began; older archives were never asked for.
    pub fn includes(&self, entry: &Entry) -> bool {
        entry.matched
            || self.followed_since.get(unrotated(&entry.name)).is_some_and(|&since| entry.stat.modified >= since)
    }

    /// The lengths of the marks that a file with this head may begin with.
    pub fn lengths(&self, head: &[u8]) -> BTreeSet<u64> {
        if self.by_hash.is_empty() {
            return BTreeSet::new();
        }
        let heads = (0..=HEAD_BYTES.ilog2()).map_while(|power| head_hash(head, 1 << power));
        heads.filter_map(|head| self.lengths_by_head.get(&head)).flatten().copied().collect()
    }
}
