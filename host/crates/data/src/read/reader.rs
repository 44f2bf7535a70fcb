//! Reads a survey's rows one window at a time.

use std::hash::RandomState;

use bytes::Bytes;
use jiff::Timestamp;
use tailrace_model::{Advance, Cursor, Encoding, Error, Reject, Result, Shape, Span, Tally, WriteMode};

use super::feed::Feed;
use super::history::{Period, Spool};
use super::pool::Pool;
use super::window::{Outlet, Window};
use super::worker::{Days, Orders, Worker};
use crate::encode::{Chunker, Container};
use crate::input::{Input, Survey};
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
    /// Comes first in each window of a backfill, once the source has been read.
    Covers {
        /// The times that the window covers, if any.
        span: Option<Span>,
        /// The counts of the whole source, in the first window.
        read: Tally,
    },
    /// How far the read has come.
    Progress {
        /// How many of [`Reader::stored_bytes`] have been read, in this window and those before it.
        stored_bytes: u64,
        /// This window's counts so far.
        tally: Tally,
    },
}

/// The end of a window.
#[derive(Debug, Default)]
pub struct WindowEnd {
    /// The last chunk. It is never empty, though it may hold no row.
    pub last: Bytes,
    /// How the cursor moves once this window is committed.
    pub advance: Advance,
    /// In a backfill, the times that the window covers.
    pub covered: Option<Span>,
    /// The window's counts.
    pub tally: Tally,
    /// An error for each file that could not be read to its end. Its rows up to the fault are in the window.
    pub held: Vec<Error>,
    /// Lines for the log.
    pub notices: Vec<String>,
    /// Whether another window follows.
    pub more: bool,
}

/// Reads what a survey found, or a backfill's rows. All of its calls block.
pub struct Reader {
    feed: Feed,
    orders: Orders,
    options: ReadOptions,
    random: RandomState,
    spool: Option<Spool>,
    notices: Vec<String>,
    failed: bool,
}

impl Reader {
    /// Fails if the shape or the options can't be used. It opens no file.
    pub fn new(survey: Survey, shape: &Shape, options: ReadOptions) -> Result<Reader> {
        Self::of(survey.feed, shape, options)
    }

    /// Reads the rows of a period that the cursor has passed, in windows of whole days that move no cursor. The first
    /// window reads the source, once for all of them.
    pub fn history(
        input: &Input,
        cursor: &Cursor,
        period: Period,
        shape: &Shape,
        options: ReadOptions,
    ) -> Result<Reader> {
        let (feed, notices) = input.passed(cursor, period.span, options.now)?;
        let mut reader = Self { notices, ..Self::of(feed, shape, options)? };
        reader.orders.rules.time().ok_or_else(|| Error::config("the table has no time by which to backfill"))?;
        (reader.orders.rules.wanted, reader.orders.by_day) = (period.span, Some(period.timezone.clone()));
        Ok(Self { spool: Some(Spool::new(period)?), ..reader })
    }

    fn of(feed: Feed, shape: &Shape, options: ReadOptions) -> Result<Reader> {
        if options.encoding == (Encoding::AvroStream { chunk_bytes: 0 }) {
            return Err(Error::bug("the connector asks for chunks of no bytes"));
        }
        let orders = Orders { rules: Rules::new(shape, options.mode, options.now)?, skip: None, by_day: None };
        Ok(Reader {
            feed,
            orders,
            options,
            random: RandomState::new(),
            spool: None,
            notices: Vec::new(),
            failed: false,
        })
    }

    /// Passes over each row for which `skip` holds. It is shown the row as that would be set aside.
    pub fn skip(&mut self, skip: impl Fn(&Reject) -> bool + Send + Sync + 'static) {
        self.orders.skip = Some(Box::new(skip));
    }

    /// The stored bytes that are still to be read, or 0 if that is unknown.
    pub fn stored_bytes(&self) -> u64 {
        self.feed.stored_bytes()
    }

    /// Reads the next window, which may end inside a file. An error from `sink` ends the read and is returned.
    ///
    /// After any error the reader is of no more use, since it has passed rows that were not delivered.
    pub fn window(&mut self, sink: &mut dyn FnMut(Output) -> Result<()>) -> Result<WindowEnd> {
        if std::mem::replace(&mut self.failed, true) {
            return Err(Error::bug("a reader was used again after it failed"));
        }
        let (orders, options) = (&self.orders, self.options);
        let container = Container::new(options.encoding, &orders.rules.row_columns, &self.random);
        let budget = options.window_bytes.unwrap_or(u64::MAX).max(1);
        let days = options.max_partitions.map_or(usize::MAX, |most| most.max(1) as usize);
        let (budget_now, days, outlet) = match &mut self.spool {
            Some(spool) => (u64::MAX, usize::MAX, Outlet::Spool(spool)),
            None => (budget, days, Outlet::Chunks(Chunker::new(container, &mut |chunk| sink(Output::Chunk(chunk)))?)),
        };
        let is_scan = self.feed.is_scan();
        let mut window = Window {
            outlet,
            sink,
            feed: &mut self.feed,
            orders,
            worker: Worker::new(orders, container),
            budget: budget_now,
            days: Days::up_to(if is_scan { usize::MAX } else { days }),
            // A scan can't be cut at any row, so its window ends while there is room for all that one more piece adds.
            enough_days: if is_scan { days / 2 } else { usize::MAX },
            end: WindowEnd { notices: std::mem::take(&mut self.notices), ..WindowEnd::default() },
        };
        std::thread::scope(|scope| window.fill(&mut Pool::new(scope, orders, container)))?;
        let mut end = window.finish()?;
        if let Some(spool) = &mut self.spool {
            end = spool.window(container, budget, end, sink)?;
        }
        self.failed = false;
        Ok(end)
    }
}
