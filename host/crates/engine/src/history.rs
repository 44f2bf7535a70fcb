//! Reading what has happened: status, runs, logs and rows set aside.

use std::collections::HashMap;

use jiff::{Timestamp, ToSpan};
use serde::Serialize;
use tailrace_model::{Error, LogLine, Result, Run, RunId, Standing};
use tailrace_state::{Day, Store, StoredReject};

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
    /// Its schedule, in words.
    pub schedule: String,
    /// Its lifecycle, health, backfill and totals.
    #[serde(flatten)]
    pub standing: Standing,
    /// When a scheduler would next run it.
    pub next_run_at: Option<Timestamp>,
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
        for (pipeline, standing) in self.config.pipelines.iter().zip(self.standings().await?) {
            all.push(Status {
                pipeline: pipeline.name.clone(),
                destination: pipeline.destination.clone(),
                table: pipeline.shape.table.name.clone(),
                schedule: pipeline.schedule.to_string(),
                next_run_at: pipeline.schedule.due(&standing, self.now()),
                standing,
                rejected: store.reject_count(&pipeline.name).await?,
                unsettled: !store.progress(&pipeline.name).await?.pending.is_empty(),
                last_run: store.runs(Some(&pipeline.name), 1).await?.pop(),
            });
        }
        Ok(all)
    }

    /// The standing of each pipeline, in the config's order.
    pub async fn standings(&self) -> Result<Vec<Standing>> {
        let stored = self.store().await?.standings(0).await?;
        let mut stored: HashMap<_, _> = stored.into_iter().map(|(_, name, standing)| (name, standing)).collect();
        let pipelines = self.config.pipelines.iter();
        Ok(pipelines
            .map(|pipeline| stored.remove(&pipeline.name).unwrap_or_else(|| Standing::new(self.now())))
            .collect())
    }

    /// One pipeline's standing.
    pub async fn standing(&self, pipeline: &str) -> Result<Standing> {
        Ok(self.store().await?.standing(pipeline).await?.unwrap_or_else(|| Standing::new(self.now())))
    }

    /// Whether a scheduler is running on this state.
    pub async fn is_served(&self) -> Result<bool> {
        Ok(self.store().await?.scheduler_lock()?.is_none())
    }

    /// The latest runs of one pipeline or of all, newest first.
    pub async fn runs(&self, pipeline: Option<&str>, limit: u64) -> Result<Vec<Run>> {
        let runs = self.history().await?.runs(pipeline, limit).await?;
        self.known(pipeline, runs)
    }

    /// The totals of each of the last `days` days, for one pipeline or for all, newest first.
    pub async fn days(&self, pipeline: Option<&str>, days: u16) -> Result<Vec<Day>> {
        let from = self.local_now().date().saturating_sub((i64::from(days) - 1).days());
        self.known(pipeline, self.store().await?.days(pipeline, from).await?)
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
