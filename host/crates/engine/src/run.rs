//! One run of one pipeline: take its lease, deliver what is due, and record how that went.

use std::convert::Infallible;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;
use tailrace_model::{
    BackfillStatus, Error, ErrorKind, Failure, Level, Lifecycle, Result, Run, RunId, RunStatus, Standing,
};
use tailrace_state::{Ending, Store};

use crate::Engine;
use crate::delivery::{End, Job};
use crate::log::RunLog;
use crate::schedule::{backoff, later};

/// With no scheduler to try again later, the pauses before a run does so itself after a passing fault.
const PAUSES: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(2)];
const LOG_INTERVAL: Duration = Duration::from_secs(1);

/// How to run.
#[derive(Clone, Default)]
pub struct RunOptions {
    /// The operator's answer to a pipeline that is held.
    pub choice: Option<Choice>,
    /// Whether to go on even where so many rows don't fit that the mapping looks wrong.
    pub allow_rejects: bool,
    /// Whether a scheduler will try again after a failure.
    pub scheduled: bool,
    /// Once set, the run ends after its current window.
    pub interrupt: Arc<AtomicBool>,
    /// Told how the reading goes.
    pub watch: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
}

/// What to do where the cursor no longer speaks for the table or the source.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Choice {
    /// Read the whole source again, and send the rows that the table lacks.
    Resend,
    /// Keep the cursor, and send only what is past it.
    GoOn,
}

/// How far a run has read.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    /// The source's bytes read so far, as stored.
    pub bytes: u64,
    /// The bytes to read in all, or 0 if that is unknown.
    pub total_bytes: u64,
    /// The rows read so far.
    pub rows: u64,
}

/// What became of a request to run.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum Outcome {
    /// It didn't run.
    Skipped {
        /// The pipeline's name.
        pipeline: String,
        /// Why not.
        reason: Skip,
    },
    /// It ran, to this end.
    #[serde(untagged)]
    Ran(Box<Run>),
}

/// Why a pipeline didn't run.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Skip {
    /// Another process is running it.
    Busy,
    /// It is paused.
    Paused,
    /// It is stopped.
    Stopped,
}

impl Engine {
    /// Works on the pipeline's backfill if one is active, and otherwise delivers everything that is new. A failure to
    /// deliver is in the run that is returned; an error means that no run could be recorded.
    pub async fn run(&self, pipeline: &str, options: &RunOptions) -> Result<Outcome> {
        let pipeline = self.config.pipeline(pipeline)?;
        let skipped = |reason| Ok(Outcome::Skipped { pipeline: pipeline.name.clone(), reason });
        let store = self.store().await?;
        let Some(lease) = store.lease(&pipeline.name).await? else { return skipped(Skip::Busy) };
        let began = self.now();
        let (standing, run) = lease.begin_run(began).await?;
        let Some(run) = run else {
            return skipped(if standing.lifecycle == Lifecycle::Paused { Skip::Paused } else { Skip::Stopped });
        };
        let log = RunLog::new(&pipeline.name, run, self.host.clock.clone());
        let job = Job { engine: self, pipeline, lease: &lease, run, standing: &standing, log: &log, options };
        let result = tokio::select! {
            result = persist(&job) => result,
            never = store_log(store, run, &log) => match never {},
        };

        let status = match &result {
            Ok(End::Finished) => RunStatus::Succeeded,
            Ok(_) => RunStatus::Yielded,
            Err(error) => {
                let advice = if options.scheduled && error.kind.needs_person() { "This needs a person. " } else { "" };
                log.write(Level::Error, format!("{error}. {advice}{}", error.remedy).trim_end());
                RunStatus::Failed
            }
        };
        let (now, error, backfill) = (self.now(), result.err(), standing.active_backfill().map(|backfill| backfill.id));
        let horizon = now.checked_sub(self.config.project.history).unwrap_or(Timestamp::MIN);
        let ending = Ending { status, error: error.clone(), log: log.take(), now: self.local_now(), horizon };
        let conclude = move |standing: &mut Standing| match error {
            Some(error) => fail(standing, backfill, error, began, now),
            None => succeed(standing, backfill, status == RunStatus::Succeeded, began),
        };
        Ok(Outcome::Ran(lease.finish_run(run, ending, conclude).await?.into()))
    }
}

fn succeed(standing: &mut Standing, backfill: Option<u64>, finished: bool, began: Timestamp) {
    standing.failure = None;
    match backfill {
        _ if !finished => {}
        Some(id) => standing.end_backfill(id, BackfillStatus::Done),
        None => standing.synced_at = Some(began),
    }
}

fn fail(standing: &mut Standing, backfill: Option<u64>, error: Error, began: Timestamp, now: Timestamp) {
    let count = standing.failure.as_ref().map_or(1, |failure| failure.count.saturating_add(1));
    let mut retry_at = backoff(&error, count, RandomState::new().hash_one(began)).map(|wait| later(now, wait));
    if let (Some(id), None) = (backfill, retry_at) {
        // It would fail in the same way for ever, and incremental sync is waiting.
        standing.end_backfill(id, BackfillStatus::Failed);
        retry_at = Some(now);
    }
    standing.failure = Some(Failure { count, at: began, error, retry_at });
}

async fn persist(job: &Job<'_>) -> Result<End> {
    let mut choice = job.options.choice;
    let mut pauses = PAUSES.into_iter().filter(|_| !job.options.scheduled);
    loop {
        let attempt = match job.standing.active_backfill() {
            Some(backfill) => job.backfill(backfill.id, &mut choice).await,
            None => job.sync(&mut choice).await,
        };
        match attempt {
            Ok(End::Rekeyed) => job.log.info("a secret has changed, so the connections are opened anew"),
            Ok(end) => return Ok(end),
            Err(error) => {
                let pause =
                    pauses.next().filter(|&pause| error.kind == ErrorKind::Retry && error.retry_after <= Some(pause));
                let Some(pause) = pause else { return Err(error) };
                job.log.warn(format!("trying again: {error}"));
                tokio::time::sleep(pause).await;
            }
        }
    }
}

/// Keeps the stored log close behind, so that a run that dies leaves one.
async fn store_log(store: &Store, run: RunId, log: &RunLog) -> Infallible {
    loop {
        tokio::time::sleep(LOG_INTERVAL).await;
        let lines = log.take();
        if !lines.is_empty()
            && let Err(error) = store.append_log(run, lines).await
        {
            tracing::warn!("the run's log can't be stored: {error}");
        }
    }
}
