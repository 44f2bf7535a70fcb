//! Delivering a reader's windows: plan each, read it while the connector sends it, commit it, and settle it.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use tailrace_data::{ReadOptions, Reader};
use tailrace_model::{
    Advance, Change, Chunk, Error, ErrorKind, Nonce, Payload, Purpose, Receipt, Result, Scope, Seal, Span, Tally,
    Window, WriteMode,
};
use tailrace_state::random_id;
use tokio::sync::{mpsc, oneshot};

use super::crash::Point;
use super::feed::{Feed, Read, Rows};
use super::fit::Fit;
use super::{End, Session, is_staged};
use crate::Progress;

/// The span of a window that has no times at all. With none, its statement would take in the whole table.
const NOTHING: Span = Span { start: 0, end: 0 };

/// What a reader's windows are for, and how they change the table.
#[derive(Clone, Copy)]
pub struct Errand {
    pub purpose: Purpose,
    pub mode: WriteMode,
    pub lossless: bool,
    /// In a replace, the time that the reader gives rows with no stamp.
    pub stamped_at: Option<i64>,
}

/// How far a reader's windows were delivered.
pub enum Drained {
    /// To the end, but for these files.
    All(Vec<Error>),
    Interrupted(End),
    /// Until the cursor or the position was no longer what the reader was made for.
    Displaced,
}

impl Session<'_> {
    /// How often one run may be displaced before it stops.
    pub(super) const SURPRISES: usize = 8;

    pub(super) fn contested() -> Error {
        Error::new(ErrorKind::Held, "the destination keeps answering with commits that are not this run's")
            .remedy("Check that no other machine runs a copy of this state at the same time.")
    }

    pub(super) fn read_options(&self, mode: WriteMode, in_windows: bool) -> ReadOptions {
        ReadOptions {
            mode,
            encoding: self.capabilities.encoding,
            now: self.job.engine.now(),
            window_bytes: Some(self.job.engine.config.project.window_size).filter(|_| in_windows),
            max_partitions: self.capabilities.max_partitions.filter(|_| mode == WriteMode::Append),
        }
    }

    /// Delivers window after window. `upkeep` goes into the cursor with the first.
    pub(super) async fn drain(&mut self, mut reader: Reader, errand: Errand, mut upkeep: Advance) -> Result<Drained> {
        let (job, scope, total_bytes) = (self.job, self.position.scope, reader.stored_bytes());
        // A read that goes over old ground would meet the rows set aside again. Only a resend is meant to.
        let rereads = errand.mode == WriteMode::InsertMissing || matches!(errand.purpose, Purpose::Backfill(_));
        if rereads
            && errand.purpose != Purpose::Sync(Scope::All)
            && let Some(set_aside) = job.lease.already_set_aside().await?
        {
            reader.skip(move |row| set_aside.contains(row));
        }
        let (delivered, mut held) = (AtomicU64::new(0), Vec::new());
        let watch = |bytes, tally: &Tally| {
            if let Some(watch) = &job.options.watch {
                watch(Progress { bytes, total_bytes, rows: delivered.load(Relaxed) + tally.rows });
            }
        };
        loop {
            let read = self.deliver(reader, errand, std::mem::take(&mut upkeep), &watch).await?;
            self.sweep().await?;
            let Some(read) = read.filter(|_| self.position.scope <= scope) else { return Ok(Drained::Displaced) };
            held.extend(read.held);
            if !read.more {
                return Ok(Drained::All(held));
            }
            if let Some(end) = job.interruption(&self.secrets).await? {
                return Ok(Drained::Interrupted(end));
            }
            delivered.fetch_add(read.seal.tally.rows, Relaxed);
            reader = read.reader;
        }
    }

    /// Delivers the reader's next window. `None` means that another commit held the slot.
    async fn deliver(
        &mut self,
        reader: Reader,
        errand: Errand,
        upkeep: Advance,
        watch: &(dyn Fn(u64, &Tally) + Sync),
    ) -> Result<Option<Read>> {
        let job = self.job;
        let window = Window {
            nonce: Nonce(random_id()?),
            slot: self.next_slot(),
            purpose: errand.purpose,
            mode: errand.mode,
            staged: is_staged(&self.capabilities, errand.mode)?,
            revision: self.revision.clone(),
            planned_at: job.engine.now(),
        };
        job.lease.plan(window.clone()).await?;
        Point::Planned.pass();

        let (chunks, rest) = mpsc::channel(1);
        let (wanting, wanted) = oneshot::channel();
        let (telling, told) = oneshot::channel();
        let fit = Fit {
            pipeline: &job.pipeline.name,
            first_run: self.position.rows == 0,
            allow_rejects: job.options.allow_rejects,
            example: None,
        };
        let must_commit = !self.pending.is_empty();
        let feed = Feed { job, window: &window, fit, must_commit, chunks, wanted, covering: Some(telling), watch };
        let change = Change {
            table: job.pipeline.shape.table.clone(),
            mode: window.mode,
            slot: window.slot.clone(),
            nonce: window.nonce.clone(),
            span: None,
            lossless: errand.lossless,
            stamped_at: errand.stamped_at,
        };
        let (read, sent) = tokio::join!(feed.run(reader, upkeep), self.send(&window, &change, (rest, told), wanting));
        // The connector knows only that the rows stopped; the read knows why.
        let read = read?;
        let seal = read.as_ref().map(|read| (read.sealed, read.seal.clone()));
        if let Some((true, seal)) = &seal {
            self.pending.push((window.clone(), seal.clone()));
        }
        let receipt = match (sent?, seal) {
            (Some(receipt), None) if receipt.nonce == window.nonce => return Err(hasty()),
            (Some(receipt), _) => receipt,
            (None, None) => return Err(hasty()),
            (None, Some((true, seal))) => {
                Point::Staged.pass();
                let change = bounded(change, &seal);
                self.destination.commit(&change, Payload::Staged(seal.tally.rows)).await?
            }
            (None, Some((false, empty))) => return self.credit(&window, empty, None).await.map(|()| read),
        };
        Point::Committed.pass();
        self.resolve(&window.slot, &receipt).await?;
        Ok(read.filter(|_| receipt.nonce == window.nonce))
    }

    /// Stages the rows or commits them, once there are any. Only a commit gives a receipt.
    async fn send(
        &mut self,
        window: &Window,
        change: &Change,
        (mut rest, mut covered): (mpsc::Receiver<Chunk>, oneshot::Receiver<Span>),
        _wanting: oneshot::Sender<()>,
    ) -> Result<Option<Receipt>> {
        let Some(first) = rest.recv().await else { return Ok(None) };
        let columns = change.table.row_columns(window.mode);
        let rows = Box::new(Rows { columns, first: Some(first), rest, ended: false });
        if window.staged {
            return self.destination.stage(&change.table, &window.nonce, rows).await.map(|()| None);
        }
        let span = (window.mode == WriteMode::Replace).then(|| covered.try_recv().unwrap_or(NOTHING));
        self.destination.commit(&Change { span, ..change.clone() }, Payload::Direct(rows)).await.map(Some)
    }
}

/// The change, with the span that its mode needs.
fn bounded(change: Change, seal: &Seal) -> Change {
    let span = match change.mode {
        WriteMode::Replace => seal.covered.or(Some(NOTHING)),
        WriteMode::InsertMissing => seal.tally.span.or(Some(NOTHING)).filter(|_| change.table.partition_by.is_some()),
        WriteMode::Append | WriteMode::Merge => None,
    };
    Change { span, ..change }
}

fn hasty() -> Error {
    Error::bug("the connector reported success without taking all the rows").remedy("Report this to its author.")
}
