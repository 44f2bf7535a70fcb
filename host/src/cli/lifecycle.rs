//! `pause`, `resume`, `stop` and `backfill`.

use std::io::IsTerminal;
use std::time::Duration;

use serde_json::json;
use tailrace::model::{BackfillStatus, Standing, count};
use tailrace::{BackfillRequest, Engine, Error, ErrorKind, Outcome, Result, RunOptions};

use crate::output::{Exit, Output, instant, word};
use crate::{args, run};

const POLL: Duration = Duration::from_millis(200);

/// Prints a pipeline's standing after a request.
pub fn show(pipeline: &str, standing: &Standing, words: &str, out: &Output) -> Result<Exit> {
    let result = json!({"pipeline": pipeline, "lifecycle": standing.lifecycle, "backfill": standing.backfill});
    out.result(&result, || out.line(format!("{pipeline}: {words}")))
}

pub async fn stop(engine: &Engine, pipeline: &str, confirmed: bool, out: &Output) -> Result<Exit> {
    engine.config().pipeline(pipeline)?;
    let unconfirmed = |message: &str| {
        Error::config(message)
            .remedy(format!("Stopping is final: add --yes to mean it, or use `tailrace pause {pipeline}`."))
    };
    if !confirmed {
        if !std::io::stdin().is_terminal() {
            return Err(unconfirmed("there is no terminal on which to confirm"));
        }
        out.note(format!("Stopping {pipeline} is final. Its history is kept. Type its name to go on:"));
        if std::io::stdin().lines().next().and_then(|line| line.ok()).is_none_or(|line| line.trim() != pipeline) {
            return Err(unconfirmed("nothing was stopped"));
        }
    }
    show(pipeline, &engine.stop(pipeline).await?, "stopped for good; a window that is under way will finish", out)
}

pub async fn backfill(engine: &Engine, arguments: args::Backfill, out: &Output) -> Result<Exit> {
    let args::Backfill { pipeline: name, from, to, replace, allow_loss, .. } = &arguments;
    if arguments.cancel {
        let standing = engine.cancel_backfill(name).await?;
        return show(name, &standing, "the backfill is cancelled; a window that is under way will finish", out);
    }
    let request = BackfillRequest { dates: from.zip(*to), replace: *replace, allow_loss: *allow_loss };
    let asked = engine.backfill(name, request).await?;
    let range = asked.backfill.as_ref().and_then(|backfill| backfill.span);
    let range =
        range.map_or("every row".into(), |span| format!("from {} up to {}", instant(span.start), instant(span.end)));
    out.note(format!("{name}: backfilling {range}"));

    let (standing, exit) = see_through(engine, name, &asked, arguments.allow_rejects, out).await?;
    let Some(backfill) = &standing.backfill else { return Ok(exit) };
    let written = count(backfill.rows_written, "row");
    let words = match backfill.status {
        BackfillStatus::Active => format!("the backfill is unfinished, and the next run resumes it; {written} written"),
        status => format!("backfill {}, {written} written", word(status)),
    };
    show(name, &standing, &words, out)?;
    if standing.synced_at.is_none() {
        out.note(format!("A backfill leaves rows that sync has yet to reach. Use `tailrace run {name}` for those."));
    }
    Ok(if backfill.status == BackfillStatus::Done { exit } else { exit.max(Exit::Failed) })
}

/// Carries the backfill out, or watches whoever does, until it ends or a run of it fails.
async fn see_through(
    engine: &Engine,
    name: &str,
    asked: &Standing,
    allow_rejects: bool,
    out: &Output,
) -> Result<(Standing, Exit)> {
    let id = asked.active_backfill().map(|backfill| backfill.id);
    loop {
        let standing = engine.standing(name).await?;
        let is_over = standing.active_backfill().map(|backfill| backfill.id) != id;
        let is_done = standing.backfill.as_ref().is_some_and(|backfill| backfill.status == BackfillStatus::Done);
        if standing.totals.failed > asked.totals.failed && !is_done {
            let runs = engine.runs(Some(name), 10).await?;
            let failed = runs
                .iter()
                .filter(|run| run.kind == tailrace::model::RunKind::Backfill)
                .find_map(|run| run.error.as_ref());
            if let Some(error) = failed {
                out.explain(&error.clone().within(name));
                return Ok((standing, error.into()));
            }
        }
        if is_over {
            let exit = if standing.totals.rejected > asked.totals.rejected { Exit::RowsSetAside } else { Exit::Done };
            return Ok((standing, exit));
        }
        if !standing.is_live() {
            return Err(Error::new(ErrorKind::Held, format!("{name} has been paused, and its backfill waits")));
        }
        // A server may have secrets in its environment that this process lacks.
        let options = RunOptions { allow_rejects, ..RunOptions::default() };
        let is_left = engine.is_served().await? && !allow_rejects;
        match if is_left { None } else { Some(run::watched(engine, name, options, out).await?) } {
            Some(Outcome::Ran(run)) => run::summarize(&run, out),
            _ => tokio::time::sleep(POLL).await,
        }
    }
}
