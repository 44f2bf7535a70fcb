//! The problems of a config that only its connectors can show. Nothing here sends a request.

use std::collections::HashMap;

use tailrace_model::{Capabilities, Error, Opener, Result};

use crate::config::{Config, Pipeline, Problem, Source};
use crate::connect::{Kind, Resolved};
use crate::{Engine, Host, delivery};

impl Engine {
    /// Finds every problem with a config, its connectors' settings and its secrets.
    pub async fn validate(config: Config, host: Host) -> Vec<Problem> {
        Self::unchecked(config, host).problems(|_| true).await
    }

    /// Every problem, but for the secrets and other local faults of connections that are not `strict`.
    pub(crate) async fn problems(&self, strict: impl Fn(&str) -> bool) -> Vec<Problem> {
        let mut problems = self.config.problems.clone();
        let mut known = HashMap::new();
        for name in self.config.connections.keys() {
            match self.try_resolve(name).await {
                Err(found) => problems.extend(found),
                Ok(resolved) => {
                    let capabilities = self.capabilities(&resolved).await.unwrap_or_else(|error| {
                        problems.extend(strict(name).then(|| self.config.problem(&["connections", name], error)));
                        None
                    });
                    known.insert(name.as_str(), (resolved, capabilities));
                }
            }
        }
        let mut commits = HashMap::new();
        for pipeline in &self.config.pipelines {
            let mut note = |key, result: Result<()>| {
                problems
                    .extend(result.err().map(|error| self.config.problem(&["pipelines", &pipeline.name, key], error)));
            };
            if let Some((source, _)) = pipeline.source.connection().and_then(|name| known.get(name)) {
                note("source", fits_source(source, &pipeline.source));
            }
            let Some((destination, capabilities)) = known.get(pipeline.destination.as_str()) else { continue };
            note("destination", destination.component().map(drop));
            if let Some(capabilities) = capabilities {
                note("destination", delivery::is_staged(capabilities, pipeline.mode).map(drop));
                let so_far = commits.entry((&pipeline.destination, &pipeline.shape.table.name)).or_default();
                note("schedule", self.fits_quota(pipeline, capabilities, so_far));
            }
        }
        problems.sort_by_key(|problem| problem.line);
        problems
    }

    /// Opens a connection as far as that takes no request, and returns what it offers as a destination.
    async fn capabilities(&self, resolved: &Resolved) -> Result<Option<Capabilities>> {
        match resolved.kind {
            Kind::Component(_) => Ok(Some(self.configure(resolved).await?.capabilities().clone())),
            Kind::Native(_) => self.reach(resolved).await.map(|_| None),
        }
    }

    /// Adds a pipeline's daily commits to those of the others that write to its table.
    fn fits_quota(&self, pipeline: &Pipeline, capabilities: &Capabilities, commits: &mut usize) -> Result<()> {
        let Some(quota) = capabilities.max_daily_commits else { return Ok(()) };
        *commits += pipeline.schedule.triggers_a_day(self.now());
        if *commits <= quota as usize {
            return Ok(());
        }
        let table = &pipeline.shape.table.name;
        Err(Error::config(format!(
            "the schedules would commit to {table} {commits} times a day, and its quota is {quota}"
        ))
        .remedy("Run the pipelines that write to it less often."))
    }
}

fn fits_source(connection: &Resolved, source: &Source) -> Result<()> {
    match (connection.native()?.open, source) {
        (Opener::Bucket(_), Source::Files { .. }) | (Opener::Database(_), Source::Database { .. }) => Ok(()),
        _ => Err(connection.holds_another_kind()),
    }
}
