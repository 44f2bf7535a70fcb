//! Backfill: deliver rows that the cursor has passed, in windows of whole days.

use tailrace_data::{Input, Period, Reader};
use tailrace_model::{Advance, ErrorKind, Purpose, Result, Span, WriteMode};

use super::window::{Drained, Errand};
use super::{End, Job, Session};
use crate::Choice;
use crate::engine::blocking;

impl Job<'_> {
    /// One try at finishing a backfill, from the end of its last finished window.
    pub async fn backfill(&self, id: u64, choice: &mut Option<Choice>) -> Result<End> {
        let connection = self.engine.resolve(&self.pipeline.destination).await?;
        let (input, progress) = self.take_stock().await?;
        let mut session = self.open(&connection, &input, progress, choice).await?;
        let ended = session.backfill(&input, id).await;
        session.sweep().await?;
        ended
    }
}

impl Session<'_> {
    async fn backfill(&mut self, input: &Input, id: u64) -> Result<End> {
        let (job, project) = (self.job, &self.job.engine.config.project);
        for _ in 0..Self::SURPRISES {
            // Settling a window that an earlier run left may have moved it on.
            let standing = job.engine.store().await?.standing(&job.pipeline.name).await?;
            let active = standing.as_ref().and_then(|standing| standing.active_backfill());
            let Some(backfill) = active.filter(|backfill| backfill.id == id) else { return Ok(End::Yielded) };
            let end = backfill.span.map_or(Span::FOREVER, |span| span.end);
            let span = backfill.done_until.map(|start| Span { start, end }).or(backfill.span);
            if span.is_some_and(|span| span.start >= span.end) {
                return Ok(End::Finished);
            }

            let mode = match job.pipeline.mode {
                WriteMode::Append if backfill.replace => WriteMode::Replace,
                WriteMode::Append => WriteMode::InsertMissing,
                mode => mode,
            };
            let period = Period { span, timezone: project.timezone.clone(), scratch: project.state.clone() };
            let (options, cursor) = (self.read_options(mode, true), job.lease.cursor().await?);
            let (input, shape) = (input.clone(), job.pipeline.shape.clone());
            let reader = blocking(move || Reader::history(&input, &cursor, period, &shape, options)).await?;
            let (lossless, stamped_at) = (
                backfill.replace && !backfill.allow_loss,
                backfill.replace.then(|| options.now.as_millisecond() * 1000),
            );
            let errand = Errand { purpose: Purpose::Backfill(id), mode, lossless, stamped_at };
            match self.drain(reader, errand, Advance::default()).await {
                Ok(Drained::All(_)) => return Ok(End::Finished),
                Ok(Drained::Interrupted(end)) => return Ok(end),
                Ok(Drained::Displaced) => {}
                Err(error) if errand.lossless && error.kind == ErrorKind::Data && error.remedy.is_empty() => {
                    return Err(error.within("replacing was refused").remedy(
                        "They may have aged out of the source, or be another pipeline's, and this window is unchanged. \
                         Leave out --replace to add only what is missing, or add --allow-loss to remove them.",
                    ));
                }
                Err(error) => return Err(error),
            }
        }
        Err(Self::contested())
    }
}
