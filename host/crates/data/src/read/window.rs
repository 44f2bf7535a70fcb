//! Filling one window with blocks, up to its limits.

use std::sync::Arc;

use tailrace_model::{Result, Tally};

use super::block::Block;
use super::feed::Feed;
use super::history::Spool;
use super::pool::Pool;
use super::reader::{Output, WindowEnd};
use super::worker::{Days, Orders, Product, Worker};
use crate::encode::Chunker;

/// Where encoded rows go.
pub enum Outlet<'a> {
    Chunks(Chunker<'a>),
    Spool(&'a mut Spool),
}

/// A window, being read.
pub struct Window<'a> {
    pub sink: &'a mut dyn FnMut(Output) -> Result<()>,
    pub feed: &'a mut Feed,
    pub orders: &'a Orders,
    /// For work that is not worth another thread.
    pub worker: Worker<'a>,
    pub outlet: Outlet<'a>,
    pub budget: u64,
    pub days: Days,
    /// Once it has this many days, the window ends where it next may.
    pub enough_days: usize,
    pub end: WindowEnd,
}

impl Window<'_> {
    pub fn fill(&mut self, pool: &mut Pool) -> Result<()> {
        let mut room = self.budget;
        loop {
            while room > 0
                && pool.has_room()
                && let Some(block) = self.feed.next(&self.orders.rules, room)?
            {
                room = room.saturating_sub(block.bytes()).max(u64::from(!block.may_end()));
                if pool.is_idle() && (room == 0 || self.feed.is_exhausted()) {
                    return self.work_here(&block);
                }
                pool.submit(block)?;
            }
            let Some((block, mut product)) = pool.next()? else { return Ok(()) };
            if self.days.touched.union(&product.days.touched).count() > self.days.most {
                pool.recall().for_each(|later| self.feed.put_back(later));
                return self.work_here(&block);
            }
            self.days.touched.append(&mut product.days.touched);
            self.accept(&block, product)?;
            if self.days.touched.len() >= self.enough_days && block.may_end() {
                pool.recall().for_each(|later| self.feed.put_back(later));
                return Ok(());
            }
        }
    }

    /// Takes as much of the window's last block as its days allow, and puts the rest back.
    fn work_here(&mut self, block: &Block) -> Result<()> {
        let product = self.worker.work(block, self.days.clone())?;
        let Some(place) = product.stopped else { return self.accept(block, product) };
        let (first, rest) = block.split(place);
        self.feed.put_back(Arc::new(rest));
        self.accept(&first, product)
    }

    fn accept(&mut self, block: &Block, product: Product) -> Result<()> {
        if !product.rejects.is_empty() {
            (self.sink)(Output::Rejects(product.rejects))?;
        }
        self.end.tally.add(&Tally { bytes_read: block.bytes(), ..product.tally });
        match &mut self.outlet {
            Outlet::Spool(spool) => spool.push(product.daily)?,
            Outlet::Chunks(chunker) => {
                chunker.push(product.part, &mut |chunk| (self.sink)(Output::Chunk(chunk)))?;
                self.end.tally.bytes_sent = chunker.bytes();
            }
        }
        self.pass(block)
    }

    fn pass(&mut self, block: &Block) -> Result<()> {
        let end = &mut self.end;
        block.pass(&mut end.advance, &mut end.notices, &mut end.held);
        (self.sink)(Output::Progress { stored_bytes: block.progress, tally: end.tally })
    }

    /// Looks ahead for a record, so that no empty window follows.
    pub fn finish(mut self) -> Result<WindowEnd> {
        while let Some(block) = self.feed.next(&self.orders.rules, self.budget)? {
            if block.has_records() {
                self.feed.put_back(block);
                break;
            }
            self.pass(&block)?;
        }
        if let Outlet::Chunks(chunker) = self.outlet {
            (self.end.last, self.end.tally.bytes_sent) = chunker.finish()?;
        }
        Ok(WindowEnd { more: !self.feed.is_exhausted(), ..self.end })
    }
}
