//! Reading what has happened: status, runs, logs and rows set aside.

use serde::Serialize;
use tailrace_model::{Error, LogLine, Result, Run, RunId};
use tailrace_state::{Store, StoredReject};

use crate::Engine;

/// How one pipeline stands.
#[derive(Clone, Debug, Serialize)]
pub struct Status {
    /// The pipeline's name.
    pub pipeline: String,
    /// The connection that it writes to.
    pub destination: String,
    /// The table that it writes to.
    pub table: String,
    /// The rows that it has sent in all.
    pub rows: u64,
    /// The rows that it holds aside.
    pub rejected: u64,
    /// Whether a commit's outcome is still to be learned, which the next run does.
    pub unsettled: bool,
    /// Its latest run.
    pub last_run: Option<Run>,
}

impl Engine {
    /// How each pipeline stands.
    pub async fn status(&self) -> Result<Vec<Status>> {
        let store = self.history().await?;
        let mut all = Vec::new();
        for pipeline in &self.config.pipelines {
            let progress = store.progress(&pipeline.name).await?;
            all.push(Status {
                pipeline: pipeline.name.clone(),
                destination: pipeline.destination.clone(),
                table: pipeline.shape.table.name.clone(),
                rows: progress.position.map_or(0, |position| position.rows),
                rejected: store.reject_count(&pipeline.name).await?,
                unsettled: !progress.pending.is_empty(),
                last_run: store.runs(Some(&pipeline.name), 1).await?.pop(),
            });
        }
        Ok(all)
    }

    /// The latest runs of one pipeline or of all, newest first.
    pub async fn runs(&self, pipeline: Option<&str>, limit: u64) -> Result<Vec<Run>> {
        let runs = self.history().await?.runs(pipeline, limit).await?;
        self.known(pipeline, runs)
    }

    /// A run's log.
    pub async fn log(&self, run: RunId) -> Result<Vec<LogLine>> {
        let store = self.store().await?;
        if store.run(run).await?.is_none() {
            return Err(Error::config(format!("there is no run {run}")).remedy("`tailrace runs` shows their numbers."));
        }
        store.log(run).await
    }

    /// Up to `limit` of a pipeline's rows set aside, oldest first, from after the number `after`.
    pub async fn rejects(&self, pipeline: &str, after: i64, limit: u64) -> Result<Vec<StoredReject>> {
        let rejects = self.store().await?.rejects(pipeline, after, limit).await?;
        self.known(Some(pipeline).filter(|_| after == 0), rejects)
    }

    /// History outlives a pipeline's place in the config, so a name is wrong only if it has none.
    fn known<T>(&self, pipeline: Option<&str>, found: Vec<T>) -> Result<Vec<T>> {
        match pipeline {
            Some(name) if found.is_empty() => self.config.pipeline(name).map(|_| found),
            _ => Ok(found),
        }
    }

    async fn history(&self) -> Result<&Store> {
        let store = self.store().await?;
        store.reap().await?;
        Ok(store)
    }
}
