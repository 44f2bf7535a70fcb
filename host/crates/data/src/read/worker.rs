//! Decodes, shapes and encodes one block at a time.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use tailrace_model::{Reject, Result, Tally};

use super::block::{Block, Item, Place};
use crate::encode::{Container, Encoder};
use crate::format::Decoder;
use crate::shape::{Rules, Shaper, Verdict};

/// The days of the partition column that some rows touch, and the most that they may.
#[derive(Clone)]
pub struct Days {
    pub touched: BTreeSet<i64>,
    pub most: usize,
}

impl Days {
    pub fn up_to(most: usize) -> Self {
        Self { touched: BTreeSet::new(), most }
    }

    /// Adds a day if there is room for it.
    fn admit(&mut self, day: i64) -> bool {
        self.touched.contains(&day) || (self.touched.len() < self.most && self.touched.insert(day))
    }
}

/// What a block came to.
pub struct Product {
    pub part: Vec<u8>,
    pub rejects: Vec<Reject>,
    pub tally: Tally,
    pub days: Days,
    /// The first record that was left out because its day found no room.
    pub stopped: Option<Place>,
}

/// The buffers and contexts of one thread.
pub struct Worker<'a> {
    rules: &'a Rules,
    decoder: Decoder,
    shaper: Shaper<'a>,
    encoder: Encoder<'a>,
}

impl<'a> Worker<'a> {
    pub fn new(rules: &'a Rules, container: Container<'a>) -> Self {
        Self { rules, decoder: Decoder::default(), shaper: Shaper::new(rules), encoder: Encoder::new(container) }
    }

    /// Works through a block, up to the first row whose day `days` has no room for.
    pub fn work(&mut self, block: &Block, mut days: Days) -> Result<Product> {
        self.shaper.begin();
        let (mut rejects, mut stopped) = (Vec::new(), None);
        for (item, (task, rows)) in block.items.iter().enumerate() {
            let Item::Rows(portion, order) = rows else { continue };
            let mut refused = Vec::new();
            let stop = self.decoder.decode(&portion.records, self.rules.datetimes(), |at, record| {
                let push = |record| self.shaper.push(&record, order + at as u64, |day| days.admit(day));
                match record.map_or_else(Verdict::Rejected, push) {
                    Verdict::Deferred => return ControlFlow::Break(()),
                    Verdict::Rejected(reason) => refused.push((at, reason)),
                    Verdict::Row | Verdict::Filtered => {}
                }
                ControlFlow::Continue(())
            });
            rejects.extend(portion.records.rejects(task.name(), refused));
            stopped = stop.map(|record| Place { item, record });
            if stopped.is_some() {
                break;
            }
        }
        let (batch, tally) = self.shaper.finish()?;
        let tally = Tally { rejected: rejects.len() as u64, ..tally };
        Ok(Product { part: self.encoder.encode(&batch)?, rejects, tally, days, stopped })
    }
}
