//! Learning who holds a slot, and what follows from that.
//!
//! Commits take the slots of the state's own random series. A state that is new to an appended table, or that finds
//! itself restored, first takes a slot of the table's *lineage*: a series that every state derives from the names of
//! the pipeline and the table. Any other state that later finds that slot taken knows that its cursor is behind.

use jiff::SignedDuration;
use tailrace_model::{Position, Purpose, Receipt, Result, Scope, Seal, Slot, Window, WriteMode, count};
use tailrace_state::{Credit, digest, random_id};

use super::Session;
use super::crash::Point;

/// How long a destination must remember a slot. BigQuery keeps a job for six months.
const MEMORY: SignedDuration = SignedDuration::from_hours(150 * 24);

impl Session<'_> {
    pub(super) fn next_slot(&self) -> Slot {
        if self.position.claim { self.lineage_slot(self.position.lineage) } else { self.position.slot.clone() }
    }

    /// Asks after the windows that earlier runs sealed. "Nothing there" leaves them pending, as one may yet land.
    pub(super) async fn settle(&mut self) -> Result<()> {
        let Some(slot) = self.pending.last().map(|(window, _)| window.slot.clone()) else { return Ok(()) };
        match self.destination.outcome(&slot).await? {
            Some(receipt) => self.resolve(&slot, &receipt).await,
            None => Ok(()),
        }
    }

    /// Before an append, makes sure that no other state has written since this one last did.
    pub(super) async fn confirm(&mut self) -> Result<()> {
        if !self.job.appends() {
            return Ok(());
        }
        let slot = self.lineage_slot(self.position.lineage);
        if let Some(receipt) = self.destination.outcome(&slot).await? {
            self.resolve(&slot, &receipt).await?;
        }
        if self.position.scope == Scope::New
            && self.job.engine.now().duration_since(self.position.confirmed_at) > MEMORY
        {
            self.job
                .log
                .info("the last commit is too old for the destination to vouch for, so only missing rows are sent");
            self.reposition(Position { scope: Scope::Doubtful, ..self.position.clone() }, false).await?;
        }
        Ok(())
    }

    /// Acts on what holds a slot: one of the pending windows, or a commit that this state knows nothing of.
    pub(super) async fn resolve(&mut self, slot: &Slot, receipt: &Receipt) -> Result<()> {
        if let Some((window, seal)) = self.pending.iter().find(|(window, _)| window.nonce == receipt.nonce).cloned() {
            return self.credit(&window, seal, Some(receipt)).await;
        }
        let mut position = self.position.clone();
        if self.job.appends() {
            position.scope = position.scope.max(Scope::Doubtful);
        }
        if slot.series == self.lineage_slot(0).series {
            position.lineage = self.free_lineage(slot.sequence).await?;
        } else {
            position.slot = Slot { series: random_id()?, sequence: 0 };
            position.claim = self.job.appends();
        }
        if self.job.appends() && self.position.scope == Scope::New {
            self.job.log.warn(format!(
                "{} holds a commit that this state knows nothing of, as after the state was lost or restored. The \
                 source is compared with it, and only missing rows are sent",
                position.target.address
            ));
        }
        let lost = self.pending.iter().all(|(window, _)| window.slot == *slot);
        self.reposition(position, lost).await
    }

    /// Moves the cursor past a window. With no receipt, the window had no rows and took no slot.
    pub(super) async fn credit(&mut self, window: &Window, seal: Seal, receipt: Option<&Receipt>) -> Result<()> {
        let (job, mut position, rows) = (self.job, self.position.clone(), seal.tally.rows);
        if matches!(window.purpose, Purpose::Sync(scope) if scope >= position.scope) {
            position.scope = Scope::New;
        }
        position.rows += rows;
        let rows_written = receipt.and_then(|receipt| receipt.rows).unwrap_or(rows);
        if receipt.is_some() {
            position.confirmed_at = window.planned_at;
            if window.slot.series == position.slot.series {
                position.slot.sequence = window.slot.sequence + 1;
            } else if window.slot.series == self.lineage_slot(0).series {
                (position.lineage, position.claim) = (window.slot.sequence + 1, false);
            }
            let Slot { series, sequence } = &window.slot;
            job.log.info(format!("committed {} in slot {series}/{sequence}", count(rows, "row")));
        }
        if window.mode == WriteMode::Append && rows_written != rows {
            job.log
                .warn(format!("the destination took {rows_written} of {rows} rows, so the source is compared with it"));
            position.scope = position.scope.max(Scope::Doubtful);
        }
        let credit = Credit {
            window: window.clone(),
            seal,
            position: position.clone(),
            run: job.run,
            rows_written,
            bytes_billed: receipt.map_or(0, |receipt| receipt.bytes_billed),
            now: job.engine.local_now(),
        };
        job.lease.credit(credit).await?;
        (self.position, self.pending) = (position, Vec::new());
        Point::Settled.pass();
        Ok(())
    }

    /// Discards the stages of spent windows. One that can't be discarded is tried again by the next run.
    pub(super) async fn sweep(&mut self) -> Result<()> {
        for window in self.job.lease.progress().await?.spent {
            let discarded = if window.staged { self.destination.discard(&window.nonce).await } else { Ok(()) };
            match discarded {
                Ok(()) => self.job.lease.forget(window.nonce).await?,
                Err(error) => self.job.log.warn(format!("staged rows can't be discarded: {error}. {}", error.remedy)),
            }
        }
        Ok(())
    }

    pub(super) async fn reposition(&mut self, position: Position, abandon: bool) -> Result<()> {
        self.job.lease.reposition(position.clone(), abandon).await?;
        self.position = position;
        if abandon {
            self.pending.clear();
        }
        Ok(())
    }

    fn lineage_slot(&self, sequence: u64) -> Slot {
        let target = &self.position.target;
        let names = [self.job.lease.project(), &self.job.pipeline.name, &target.address, &target.generation];
        Slot { series: digest(&names.map(str::as_bytes)), sequence }
    }

    /// The first free lineage slot after a taken one. They are taken in order, so this can stride and then halve.
    async fn free_lineage(&mut self, mut taken: u64) -> Result<u64> {
        let (mut stride, mut free) = (1, None);
        loop {
            let probe = match free {
                None => taken.saturating_add(stride),
                Some(free) if free == taken + 1 => return Ok(free),
                Some(free) => taken + (free - taken) / 2,
            };
            if probe > u64::from(u32::MAX) {
                return Err(tailrace_model::Error::bug("the connector says that every slot is taken"));
            }
            match self.destination.outcome(&self.lineage_slot(probe)).await? {
                Some(_) => (taken, stride) = (probe, stride * 2),
                None => free = Some(probe),
            }
        }
    }
}
