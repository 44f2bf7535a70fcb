//! One run of one pipeline: take its lease, deliver what is due, and record how that went.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use tailrace_model::{ErrorKind, Level, Result, Run, RunId};
use tailrace_state::Store;

use crate::Engine;
use crate::delivery::Job;
use crate::log::RunLog;

/// The pauses before a run tries again after a passing fault that the connector could not get past.
const PAUSES: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(2)];
const LOG_INTERVAL: Duration = Duration::from_secs(1);

/// How to run.
#[derive(Clone, Default)]
pub struct RunOptions {
    /// The operator's answer to a pipeline that is held.
    pub choice: Option<Choice>,
    /// Whether to go on even where so many rows don't fit that the mapping looks wrong.
    pub allow_rejects: bool,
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
    /// The bytes to read in all.
    pub total_bytes: u64,
    /// The rows read so far.
    pub rows: u64,
}

/// What became of a request to run.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum Outcome {
    /// Another process is running the pipeline.
    Busy {
        /// The pipeline's name.
        pipeline: String,
    },
    /// It ran, to this end.
    #[serde(untagged)]
    Ran(Box<Run>),
}

impl Engine {
    /// Delivers everything that is due. A failure to deliver is in the run that is returned; an error means that no
    /// run could be recorded.
    pub async fn run(&self, pipeline: &str, options: &RunOptions) -> Result<Outcome> {
        let pipeline = self.config.pipeline(pipeline)?;
        let store = self.store().await?;
        let Some(lease) = store.lease(&pipeline.name).await? else {
            return Ok(Outcome::Busy { pipeline: pipeline.name.clone() });
        };
        let run = lease.begin_run(self.now()).await?;
        let log = RunLog::new(&pipeline.name, run, self.host.clock.clone());
        let job = Job { engine: self, pipeline, lease: &lease, run, log: &log, options };
        let error = tokio::select! {
            delivered = persist(&job) => delivered.err(),
            never = store_log(store, run, &log) => match never {},
        };
        if let Some(error) = &error {
            log.write(Level::Error, format!("{}. {}", error.message, error.remedy).trim_end());
        }
        Ok(Outcome::Ran(lease.finish_run(run, error, log.take(), self.now()).await?.into()))
    }
}

async fn persist(job: &Job<'_>) -> Result<()> {
    let mut choice = job.options.choice;
    let mut pauses = PAUSES.into_iter();
    loop {
        let Err(error) = job.sync(&mut choice).await else { return Ok(()) };
        let pause = pauses.next().filter(|&pause| error.kind == ErrorKind::Retry && error.retry_after <= Some(pause));
        let Some(pause) = pause else { return Err(error) };
        job.log.warn(format!("trying again: {error}"));
        tokio::time::sleep(pause).await;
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
