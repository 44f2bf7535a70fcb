//! The delivery protocol: plan, read and seal, commit, settle. `docs/delivery.md` gives the reasoning.

mod backfill;
mod crash;
mod feed;
mod fit;
mod slots;
mod start;
mod sync;
mod target;
mod window;

use std::sync::atomic::Ordering::Relaxed;

use tailrace_model::{
    Capabilities, Destination, Error, Position, Result, RunId, Seal, Standing, Window, WriteMode, count,
};
use tailrace_state::Lease;

use crate::config::Pipeline;
use crate::log::RunLog;
use crate::{Engine, RunOptions};

/// How many of a read's notices, or held files, reach the log.
const NOTICES: usize = 50;

/// What one run works with.
pub(crate) struct Job<'a> {
    pub engine: &'a Engine,
    pub pipeline: &'a Pipeline,
    pub lease: &'a Lease,
    pub run: RunId,
    /// The pipeline's standing when the run began.
    pub standing: &'a Standing,
    pub log: &'a RunLog,
    pub options: &'a RunOptions,
}

/// How a try at a job ended, short of failing.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum End {
    Finished,
    /// It gave way between two windows.
    Yielded,
    /// A secret has changed, and the next window is to use the new one.
    Rekeyed,
}

/// A job with its destination open and its table found.
struct Session<'a> {
    job: &'a Job<'a>,
    destination: Box<dyn Destination>,
    capabilities: Capabilities,
    /// The digest of the revision that windows are read by.
    revision: String,
    /// A digest of the secrets that it was opened with.
    secrets: String,
    /// The position, as stored.
    position: Position,
    /// The sealed windows whose slot is undecided, as stored.
    pending: Vec<(Window, Seal)>,
}

impl Job<'_> {
    /// Between two windows, whether anything has been asked that this try must end for.
    async fn interruption(&self, secrets: &str) -> Result<Option<End>> {
        let standing = self.engine.store().await?.standing(&self.pipeline.name).await?;
        let backfill = |standing: &Standing| standing.active_backfill().map(|backfill| backfill.id);
        let reason = match standing {
            _ if self.options.interrupt.load(Relaxed) => "the config has changed, or the service is ending",
            Some(standing) if !standing.is_live() => "the pipeline is paused or stopped",
            Some(standing) if backfill(&standing) != backfill(self.standing) => "a backfill was asked for or cancelled",
            _ => return Ok((self.engine.secrets_digest(self.pipeline).await? != secrets).then_some(End::Rekeyed)),
        };
        self.log.info(format!("ending between two windows, as {reason}"));
        Ok(Some(End::Yielded))
    }

    fn note(&self, notices: &[String]) {
        notices.iter().take(NOTICES).for_each(|notice| self.log.warn(notice));
        if notices.len() > NOTICES {
            self.log.warn(format!("and {} like these", count((notices.len() - NOTICES) as u64, "more notice")));
        }
    }

    /// Whether sending a row twice would double it.
    fn appends(&self) -> bool {
        self.pipeline.mode == WriteMode::Append
    }
}

/// Whether a connection stages rows for this mode, or an error if it lacks the mode.
pub(crate) fn is_staged(capabilities: &Capabilities, mode: WriteMode) -> Result<bool> {
    match (capabilities.direct_modes.contains(&mode), capabilities.staged_modes.contains(&mode)) {
        (false, false) => Err(Error::config(format!("the connector has no {} mode", serde_json::json!(mode)))
            .remedy("Send this pipeline to another connection.")),
        (direct, _) => Ok(!direct),
    }
}
