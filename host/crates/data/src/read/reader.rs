//! Reads a survey's rows one window at a time.

use std::sync::Arc;

use bytes::Bytes;
use jiff::Timestamp;
use tailrace_model::{Advance, Encoding, Error, Reject, Result, Shape, Tally, WriteMode};

use super::block::{Block, Item};
use super::feed::Feed;
use super::pool::Pool;
use super::worker::{Days, Product, Worker};
use crate::encode::{Chunker, Container};
use crate::files::{State, Survey};
use crate::shape::Rules;

/// How rows are to be read and encoded.
#[derive(Clone, Copy, Debug)]
pub struct ReadOptions {
    /// How the rows will be written, which decides whether they carry ranks.
    pub mode: WriteMode,
    /// The encoding of the chunks.
    pub encoding: Encoding,
    /// The time of the read. It fills the stamp column, and the default bounds of event times count from it.
    pub now: Timestamp,
    /// About the most source bytes, after decompression, for one window.
    pub window_bytes: Option<u64>,
    /// The most distinct days of the partition column for one window.
    pub max_partitions: Option<u32>,
}

/// What a window hands over as it is read.
#[derive(Debug)]
pub enum Output {
    /// A chunk that is not the last.
    Chunk(Bytes),
    /// Rows set aside, in source order.
    Rejects(Vec<Reject>),
    /// How far the read has come.
    Progress {
        /// How many of [`Survey::stored_bytes`] have been read, in this window and those before it.
        stored_bytes: u64,
        /// This window's counts so far.
        tally: Tally,
    },
}

/// The end of a window.
#[derive(Debug)]
pub struct WindowEnd {
    /// The last chunk. It is never empty, though it may hold no row.
    pub last: Bytes,
    /// How the cursor moves once this window is committed.
    pub advance: Advance,
    /// The window's counts.
    pub tally: Tally,
    /// An error for each file that could not be read to its end. Its rows up to the fault are in the window.
    pub held: Vec<Error>,
    /// Lines for the log.
    pub notices: Vec<String>,
    /// Whether another window follows.
    pub more: bool,
}

/// Reads what a survey found. All of its calls block.
pub struct Reader {
    feed: Feed,
    rules: Rules,
    options: ReadOptions,
    failed: bool,
}

impl Reader {
    /// Fails if the shape or the options can't be used. It opens no file.
    pub fn new(survey: Survey, shape: &Shape, options: ReadOptions) -> Result<Reader> {
        if options.encoding == (Encoding::AvroStream { chunk_bytes: 0 }) {
            return Err(Error::bug("the connector asks for chunks of no bytes"));
        }
        let rules = Rules::new(shape, options.mode, options.now)?;
        Ok(Reader { feed: Feed::new(survey), rules, options, failed: false })
    }

    /// Reads the next window, which may end inside a file. An error from `sink` ends the read and is returned.
    ///
    /// After any error the reader is of no more use, since it has passed rows that were not delivered.
    pub fn window(&mut self, sink: &mut dyn FnMut(Output) -> Result<()>) -> Result<WindowEnd> {
        if std::mem::replace(&mut self.failed, true) {
            return Err(Error::bug("a reader was used again after it failed"));
        }
        let (rules, options) = (&self.rules, self.options);
        let container = Container::new(options.encoding, &rules.row_columns);
        let mut window = Window {
            chunker: Chunker::new(container, &mut |chunk| sink(Output::Chunk(chunk)))?,
            sink,
            feed: &mut self.feed,
            rules,
            worker: Worker::new(rules, container),
            budget: options.window_bytes.unwrap_or(u64::MAX).max(1),
            days: Days::up_to(options.max_partitions.map_or(usize::MAX, |most| most.max(1) as usize)),
            advance: Advance::default(),
            tally: Tally::default(),
            held: Vec::new(),
            notices: Vec::new(),
        };
        std::thread::scope(|scope| window.fill(&mut Pool::new(scope, rules, container)))?;
        let end = window.finish()?;
        self.failed = false;
        Ok(end)
    }
}

/// A window, being read.
struct Window<'a> {
    sink: &'a mut dyn FnMut(Output) -> Result<()>,
    feed: &'a mut Feed,
    rules: &'a Rules,
    /// For work that is not worth another thread.
    worker: Worker<'a>,
    chunker: Chunker<'a>,
    budget: u64,
    days: Days,
    advance: Advance,
    tally: Tally,
    held: Vec<Error>,
    notices: Vec<String>,
}

impl Window<'_> {
    fn fill(&mut self, pool: &mut Pool) -> Result<()> {
        let mut room = self.budget;
        loop {
            while room > 0
                && pool.has_room()
                && let Some(block) = self.feed.next(self.rules, room)
            {
                room = room.saturating_sub(block.bytes());
                if pool.is_idle() && (room == 0 || self.feed.is_exhausted()) {
                    return self.work_here(&block);
                }
                pool.submit(block)?;
            }
            let Some((block, mut product)) = pool.next()? else { return Ok(()) };
            if self.days.touched.union(&product.days.touched).count() <= self.days.most {
                self.days.touched.append(&mut product.days.touched);
                self.accept(&block, product)?;
            } else {
                pool.recall().for_each(|later| self.feed.put_back(later));
                return self.work_here(&block);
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
        self.chunker.push(product.part, &mut |chunk| (self.sink)(Output::Chunk(chunk)))?;
        self.tally.add(&Tally { bytes_read: block.bytes(), ..product.tally });
        self.tally.bytes_sent = self.chunker.bytes();
        self.pass(block)
    }

    /// Moves the cursor past a block.
    fn pass(&mut self, block: &Block) -> Result<()> {
        for (task, item) in &block.items {
            if let Item::End(ending) = item {
                ending.clone().settle(task, &mut self.advance, &mut self.notices, &mut self.held);
            }
        }
        if let Some((task, Item::Rows(portion, _))) = block.items.last() {
            task.record(portion.after, State::More, &mut self.advance);
        }
        (self.sink)(Output::Progress { stored_bytes: block.progress, tally: self.tally })
    }

    /// Looks ahead for a record, so that no empty window follows.
    fn finish(mut self) -> Result<WindowEnd> {
        while let Some(block) = self.feed.next(self.rules, self.budget) {
            if block.has_records() {
                self.feed.put_back(block);
                break;
            }
            self.pass(&block)?;
        }
        let (last, bytes_sent) = self.chunker.finish()?;
        let (advance, held, notices) = (self.advance, self.held, self.notices);
        let tally = Tally { bytes_sent, ..self.tally };
        Ok(WindowEnd { last, advance, tally, held, notices, more: !self.feed.is_exhausted() })
    }
}
