//! The unit of work: about a megabyte of records, from one file or from many small ones.

use std::sync::Arc;

use crate::files::{Ending, Portion, Task};

/// What a block holds of one file.
#[derive(Clone)]
pub enum Item {
    /// Records, and the place of the first among all that are read.
    Rows(Portion, u64),
    End(Ending),
}

/// Records and ends of files, in source order.
#[derive(Default)]
pub struct Block {
    pub items: Vec<(Arc<Task>, Item)>,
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
    fn portions(&self) -> impl Iterator<Item = &Portion> {
        self.items.iter().filter_map(|(_, item)| if let Item::Rows(portion, _) = item { Some(portion) } else { None })
    }

    pub fn has_records(&self) -> bool {
        self.portions().next().is_some()
    }

    /// The source bytes that it holds.
    pub fn bytes(&self) -> u64 {
        self.portions().map(|portion| portion.records.bytes() as u64).sum()
    }

    /// What comes before a record, and the rest.
    pub fn split(&self, at: Place) -> (Self, Self) {
        let (mut first, mut rest) = (self.items[..at.item].to_vec(), self.items[at.item..].to_vec());
        if let Some((task, Item::Rows(portion, order))) = rest.first_mut().filter(|_| at.record > 0) {
            let (before, after) = portion.split(at.record);
            first.push((task.clone(), Item::Rows(before, *order)));
            (*portion, *order) = (after, *order + at.record as u64);
        }
        (Self { items: first, progress: self.progress }, Self { items: rest, progress: self.progress })
    }
}
