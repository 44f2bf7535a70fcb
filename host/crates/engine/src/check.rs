//! Looking at connections without delivering: `validate`, `check` and `query`.

use std::sync::Arc;

use serde::Serialize;
use tailrace_model::{Destination, Error, Result, ResultSet};

use crate::config::{Config, Problem};
use crate::connect::Resolved;
use crate::{Engine, Host, log};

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

impl Engine {
    /// Finds every problem with a config, its connectors' settings and its secrets. It sends no request.
    pub async fn validate(config: Config, host: Host) -> Vec<Problem> {
        let engine = Self::unchecked(config, host);
        let mut problems = engine.config.problems.clone();
        for name in engine.config.connections.keys() {
            let configured = match engine.try_resolve(name).await {
                Ok(resolved) => engine.configure(&resolved).await,
                Err(found) => {
                    problems.extend(found);
                    continue;
                }
            };
            match configured {
                Err(error) => problems.push(engine.config.problem(&["connections", name], error)),
                Ok(connection) => {
                    for pipeline in engine.config.pipelines.iter().filter(|pipeline| pipeline.destination == *name) {
                        let fit = crate::delivery::is_staged(connection.capabilities(), pipeline.mode);
                        let place = ["pipelines", &pipeline.name, "destination"];
                        problems.extend(fit.err().map(|error| engine.config.problem(&place, error)));
                    }
                }
            }
        }
        problems.sort_by_key(|problem| problem.line);
        problems
    }

    /// Tests a connection for real, telling `show` of each step as it ends.
    pub async fn check(&self, connection: &str, mut show: impl FnMut(&Step)) -> Result<Vec<Step>> {
        let resolved = self.resolve(connection).await?;
        let mut opened = Some(self.open(&resolved).await);
        let mut names = resolved.connector.description().check_steps.clone();
        if names.is_empty() && matches!(opened, Some(Err(_))) {
            names.push("settings".into());
        }
        let mut steps = Vec::new();
        for name in names {
            let outcome = match opened.take() {
                None => StepOutcome::Skipped,
                Some(Err(error)) => StepOutcome::Failed { error },
                Some(Ok(mut destination)) => match destination.check(&name).await {
                    Err(error) => StepOutcome::Failed { error },
                    Ok(found) => {
                        opened = Some(Ok(destination));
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

    /// Runs the operator's own SQL on a connection.
    pub async fn query(&self, connection: &str, sql: &str) -> Result<ResultSet> {
        self.open(&self.resolve(connection).await?).await?.query(sql).await
    }

    async fn open(&self, resolved: &Resolved) -> Result<Box<dyn Destination>> {
        self.configure(resolved).await?.open(Arc::new(|level, message| log::trace(level, None, message))).await
    }
}
