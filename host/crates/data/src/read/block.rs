//! The unit of work: about a megabyte of records, from one file or from many small ones.

use std::sync::Arc;

use tailrace_model::{Advance, Error, Reject};

use crate::files::{Ending, Portion, State, Task};
use crate::format::Records;

/// What a block holds of one file.
#[derive(Clone)]
pub enum Item {
    /// Records, and the place of the first among all that are read.
    Rows(Portion, u64),
    End(Ending),
}

/// Rows from a database.
pub struct Fetched {
    pub name: Arc<str>,
    pub records: Records,
    pub order: u64,
    /// How the cursor moves, if a window may end after these rows.
    pub advance: Option<Advance>,
}

/// Records that follow one another in one file or table.
pub struct Run<'a> {
    /// The block's item that holds them.
    pub item: usize,
    pub name: &'a str,
    pub records: &'a Records,
    /// The place of the first among all that are read.
    pub order: u64,
    /// Whether a record's number means the same in another read.
    numbered: bool,
}

impl Run<'_> {
    /// The records at these positions, which must rise, as rows set aside.
    pub fn rejects(&self, refused: Vec<(usize, String)>) -> impl Iterator<Item = Reject> {
        let rejects = self.records.rejects(self.name, refused);
        rejects.map(|reject| Reject { line: if self.numbered { reject.line } else { 0 }, ..reject })
    }
}

/// Records and ends of files, in source order, or else rows from a database.
#[derive(Default)]
pub struct Block {
    pub items: Vec<(Arc<Task>, Item)>,
    pub fetched: Option<Fetched>,
    /// The stored bytes that the whole read has passed by the end of this block.
    pub progress: u64,
}

/// A record of a block.
#[derive(Clone, Copy)]
pub struct Place {
    pub item: usize,
    pub record: usize,
}

impl Block {
    pub fn runs(&self) -> impl Iterator<Item = Run<'_>> {
        let of_files = self.items.iter().enumerate().filter_map(|(item, (task, rows))| {
            let Item::Rows(portion, order) = rows else { return None };
            Some(Run { item, name: task.name(), records: &portion.records, order: *order, numbered: true })
        });
        let fetched = self.fetched.iter();
        of_files.chain(fetched.map(|rows| Run {
            item: 0,
            name: &rows.name,
            records: &rows.records,
            order: rows.order,
            numbered: false,
        }))
    }

    pub fn has_records(&self) -> bool {
        self.runs().any(|run| run.records.len() > 0)
    }

    /// Whether a window may end after it.
    pub fn may_end(&self) -> bool {
        self.fetched.as_ref().is_none_or(|fetched| fetched.advance.is_some())
    }

    /// The source bytes that it holds.
    pub fn bytes(&self) -> u64 {
        self.runs().map(|run| run.records.bytes() as u64).sum()
    }

    /// Moves a cursor past it, and reports how its files ended.
    pub fn pass(&self, advance: &mut Advance, notices: &mut Vec<String>, held: &mut Vec<Error>) {
        for (task, item) in &self.items {
            if let Item::End(ending) = item {
                ending.clone().settle(task, advance, notices, held);
            }
        }
        if let Some((task, Item::Rows(portion, _))) = self.items.last() {
            task.record(portion.after, State::More, advance);
        }
        advance.0.extend(self.fetched.iter().flat_map(|fetched| &fetched.advance).flat_map(|more| more.0.clone()));
    }

    /// What comes before a record, and the rest.
    pub fn split(&self, at: Place) -> (Self, Self) {
        let (mut first, mut rest) = (self.items[..at.item].to_vec(), self.items[at.item..].to_vec());
        if let Some((task, Item::Rows(portion, order))) = rest.first_mut().filter(|_| at.record > 0) {
            let (before, after) = portion.split(at.record);
            first.push((task.clone(), Item::Rows(before, *order)));
            (*portion, *order) = (after, *order + at.record as u64);
        }
        let part = |items| Self { items, fetched: None, progress: self.progress };
        (part(first), part(rest))
    }
}
