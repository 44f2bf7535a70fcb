//! Delivering one window: plan it, read it while the connector sends it, commit it, and settle it.

use tailrace_data::Reader;
use tailrace_model::{Change, Error, Nonce, Payload, Purpose, Receipt, Result, Seal, Tally, Window, WriteMode};
use tailrace_state::random_id;
use tokio::sync::{mpsc, oneshot};

use super::crash::Point;
use super::feed::{Feed, Read, Rows};
use super::fit::Fit;
use super::{Session, is_staged};

impl Session<'_> {
    /// Delivers the reader's next window. `None` means that another commit held the slot, so the cursor or the
    /// position is no longer what the reader was made for.
    pub(super) async fn deliver(
        &mut self,
        reader: Reader,
        (purpose, mode): (Purpose, WriteMode),
        watch: &(dyn Fn(u64, &Tally) + Sync),
        finish: impl FnOnce(&mut Seal),
    ) -> Result<Option<Read>> {
        let job = self.job;
        let window = Window {
            nonce: Nonce(random_id()?),
            slot: self.next_slot(),
            purpose,
            mode,
            staged: is_staged(&self.capabilities, mode)?,
            revision: self.revision.clone(),
            planned_at: job.engine.now(),
        };
        job.lease.plan(window.clone()).await?;
        Point::Planned.pass();

        let (chunks, rest) = mpsc::channel(1);
        let (wanting, wanted) = oneshot::channel();
        let fit = Fit {
            pipeline: &job.pipeline.name,
            first_run: self.position.rows == 0,
            allow_rejects: job.options.allow_rejects,
            example: None,
        };
        let feed = Feed { job, window: &window, fit, must_commit: !self.pending.is_empty(), chunks, wanted, watch };
        let (read, sent) = tokio::join!(feed.run(reader, finish), self.send(&window, rest, wanting));
        // The connector knows only that the rows stopped; the read knows why.
        let read = read?;
        if let Some(read) = read.as_ref().filter(|read| read.sealed) {
            self.pending.push((window.clone(), read.seal.clone()));
        }
        let receipt = match (sent?, &read) {
            (Some(receipt), None) if receipt.nonce == window.nonce => return Err(hasty()),
            (Some(receipt), _) => receipt,
            (None, None) => return Err(hasty()),
            (None, Some(read)) if read.sealed => {
                Point::Staged.pass();
                let change = self.change(&window, Some(&read.seal));
                self.destination.commit(&change, Payload::Staged(read.seal.tally.rows)).await?
            }
            (None, Some(empty)) => return self.credit(&window, empty.seal.clone(), None).await.map(|()| read),
        };
        Point::Committed.pass();
        self.resolve(&window.slot, &receipt).await?;
        Ok(read.filter(|_| receipt.nonce == window.nonce))
    }

    /// Stages the rows or commits them, once there are any. Only a commit gives a receipt.
    async fn send(
        &mut self,
        window: &Window,
        mut rest: mpsc::Receiver<tailrace_model::Chunk>,
        _wanting: oneshot::Sender<()>,
    ) -> Result<Option<Receipt>> {
        let Some(first) = rest.recv().await else { return Ok(None) };
        let table = &self.job.pipeline.shape.table;
        let rows = Box::new(Rows { columns: table.row_columns(window.mode), first: Some(first), rest, ended: false });
        if window.staged {
            self.destination.stage(table, &window.nonce, rows).await.map(|()| None)
        } else {
            self.destination.commit(&self.change(window, None), Payload::Direct(rows)).await.map(Some)
        }
    }

    fn change(&self, window: &Window, seal: Option<&Seal>) -> Change {
        let table = self.job.pipeline.shape.table.clone();
        let bounded = window.mode == WriteMode::InsertMissing && table.partition_by.is_some();
        let span = seal.filter(|_| bounded).and_then(|seal| seal.tally.span);
        Change { table, mode: window.mode, slot: window.slot.clone(), nonce: window.nonce.clone(), span }
    }
}

fn hasty() -> Error {
    Error::bug("the connector reported success without taking all the rows").remedy("Report this to its author.")
}
