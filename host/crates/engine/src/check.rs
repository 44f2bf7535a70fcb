//! Looking at connections without delivering: `check` and `query`.

use std::sync::Arc;

use serde::Serialize;
use tailrace_model::{Destination, Error, Result, ResultSet};

use crate::connect::{Kind, Remote, Resolved};
use crate::engine::blocking;
use crate::{Engine, log};

/// One step of a connection test.
#[derive(Clone, Debug, Serialize)]
pub struct Step {
    /// The step's name, as the connector gives it.
    pub name: String,
    /// How it went.
    #[serde(flatten)]
    pub outcome: StepOutcome,
}

/// How a step of a connection test went.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum StepOutcome {
    /// It worked.
    Passed {
        /// What it found.
        found: String,
    },
    /// It didn't.
    Failed {
        /// Why, and what to do.
        error: Error,
    },
    /// An earlier step failed.
    Skipped,
}

enum Subject {
    Destination(Box<dyn Destination>),
    Source(Remote),
}

impl Subject {
    async fn check(&mut self, step: &str) -> Result<String> {
        let step = step.to_owned();
        match self {
            Self::Destination(destination) => destination.check(&step).await,
            Self::Source(remote) => {
                let remote = remote.clone();
                blocking(move || match remote {
                    Remote::Database(database) => database.check(&step),
                    Remote::Bucket(bucket) => bucket.check(&step),
                })
                .await
            }
        }
    }
}

impl Engine {
    /// Tests a connection for real, telling `show` of each step as it ends.
    pub async fn check(&self, connection: &str, mut show: impl FnMut(&Step)) -> Result<Vec<Step>> {
        let resolved = self.resolve(connection).await?;
        let mut opened = Some(match resolved.kind {
            Kind::Component(_) => self.open(&resolved).await.map(Subject::Destination),
            Kind::Native(_) => self.reach(&resolved).await.map(Subject::Source),
        });
        let mut names = resolved.description.check_steps.clone();
        if names.is_empty() && matches!(opened, Some(Err(_))) {
            names.push("settings".into());
        }
        let mut steps = Vec::new();
        for name in names {
            let outcome = match opened.take() {
                None => StepOutcome::Skipped,
                Some(Err(error)) => StepOutcome::Failed { error },
                Some(Ok(mut subject)) => match subject.check(&name).await {
                    Err(error) => StepOutcome::Failed { error },
                    Ok(found) => {
                        opened = Some(Ok(subject));
                        StepOutcome::Passed { found }
                    }
                },
            };
            let step = Step { name, outcome };
            show(&step);
            steps.push(step);
        }
        Ok(steps)
    }

    /// Runs the operator's own SQL on a destination.
    pub async fn query(&self, connection: &str, sql: &str) -> Result<ResultSet> {
        self.open(&self.resolve(connection).await?).await?.query(sql).await
    }

    async fn open(&self, resolved: &Resolved) -> Result<Box<dyn Destination>> {
        self.configure(resolved).await?.open(Arc::new(|level, message| log::trace(level, None, message))).await
    }
}
