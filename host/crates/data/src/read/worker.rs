//! Decodes, shapes and encodes one block at a time.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use jiff::tz::TimeZone;
use tailrace_model::{Reject, Result, Tally};

use super::block::{Block, Place};
use super::history::{self, DayPart};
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
    /// The rows, encoded: as one part, or in a backfill, as one for each day.
    pub part: Vec<u8>,
    pub daily: Vec<DayPart>,
    pub rejects: Vec<Reject>,
    pub tally: Tally,
    pub days: Days,
    /// The first record that was left out because its day found no room.
    pub stopped: Option<Place>,
}

/// Says whether a row, shown as it would be set aside, is to be left unread.
pub type Skip = Box<dyn Fn(&Reject) -> bool + Send + Sync>;

/// What every worker of one read goes by.
pub struct Orders {
    pub rules: Rules,
    pub skip: Option<Skip>,
    /// In a backfill, the zone by whose days rows are sorted.
    pub by_day: Option<TimeZone>,
}

/// The buffers and contexts of one thread.
pub struct Worker<'a> {
    orders: &'a Orders,
    decoder: Decoder,
    shaper: Shaper<'a>,
    encoder: Encoder<'a>,
}

impl<'a> Worker<'a> {
    pub fn new(orders: &'a Orders, container: Container<'a>) -> Self {
        Self {
            orders,
            decoder: Decoder::default(),
            shaper: Shaper::new(&orders.rules),
            encoder: Encoder::new(container),
        }
    }

    /// Works through a block, up to the first row whose day `days` has no room for.
    pub fn work(&mut self, block: &Block, mut days: Days) -> Result<Product> {
        let Orders { rules, skip, by_day } = self.orders;
        self.shaper.begin();
        let (mut rejects, mut stopped, mut skips) = (Vec::new(), None, 0);
        for run in block.runs() {
            let every = || (0..run.records.len()).map(|at| (at, String::new())).collect();
            let skipped: Vec<bool> = skip.iter().flat_map(|skip| run.rejects(every()).map(|row| skip(&row))).collect();
            let mut refused = Vec::new();
            let stop = self.decoder.decode(run.records, rules.datetimes(), |at, record| {
                if skipped.get(at) == Some(&true) {
                    skips += 1;
                    return ControlFlow::Continue(());
                }
                let push = |record| self.shaper.push(&record, run.order + at as u64, |day| days.admit(day));
                match record.map_or_else(Verdict::Rejected, push) {
                    Verdict::Deferred => return ControlFlow::Break(()),
                    Verdict::Rejected(reason) => refused.push((at, reason)),
                    Verdict::Row | Verdict::Filtered => {}
                }
                ControlFlow::Continue(())
            });
            rejects.extend(run.rejects(refused));
            stopped = stop.map(|record| Place { item: run.item, record });
            if stopped.is_some() {
                break;
            }
        }
        let (batch, tally) = self.shaper.finish()?;
        let tally = Tally { rejected: rejects.len() as u64, passed_over: tally.passed_over + skips, ..tally };
        let (part, daily) = match by_day.as_ref().zip(rules.time()) {
            Some((zone, time)) => {
                let share = block.bytes() * tally.rows / (tally.rows + tally.filtered + tally.passed_over).max(1);
                (Vec::new(), history::split(&batch, time, zone, share, &mut self.encoder)?)
            }
            None => (self.encoder.encode(&batch)?, Vec::new()),
        };
        Ok(Product { part, daily, rejects, tally, days, stopped })
    }
}
