//! `run`: deliver in the foreground, with a progress bar.

use std::sync::Arc;
use std::time::Duration;

use indicatif::{HumanBytes, ProgressBar, ProgressStyle};
use tailrace::model::{Run, RunKind, RunStatus, count};
use tailrace::{Choice, Engine, Error, Outcome, Progress, Result, RunOptions, Skip};

use crate::args;
use crate::output::{Exit, Output, word};

pub async fn run(engine: &Engine, arguments: args::Run, out: &Output) -> Result<Exit> {
    let config = engine.config();
    let mut names = arguments.pipelines;
    names.iter().try_for_each(|name| config.pipeline(name).map(drop))?;
    if names.is_empty() {
        names.extend(config.pipelines.iter().map(|pipeline| pipeline.name.clone()));
    }
    if names.is_empty() {
        return Err(Error::config("the config has no pipelines").remedy("Add a [pipelines.NAME] table."));
    }
    let choice = arguments.resend.then_some(Choice::Resend).or(arguments.go_on.then_some(Choice::GoOn));
    let (mut outcomes, mut exit) = (Vec::new(), Exit::Done);
    for name in names {
        let mut choice = choice;
        // A backfill comes first, and a sync that gave way to one goes on afterwards.
        loop {
            let options =
                RunOptions { choice: choice.take(), allow_rejects: arguments.allow_rejects, ..RunOptions::default() };
            let outcome = watched(engine, &name, options, out).await?;
            exit = exit.max(report(&outcome, out));
            let goes_on = matches!(&outcome, Outcome::Ran(run)
                if run.status == RunStatus::Yielded || (run.kind, run.status) == (RunKind::Backfill, RunStatus::Succeeded));
            outcomes.push(outcome);
            if !goes_on {
                break;
            }
        }
    }
    if let Err(error) = engine.alert().await {
        out.note(format!("warning: {error}"));
    }
    out.result(&outcomes, || ()).map(|_| exit)
}

/// One run, under a progress bar.
pub async fn watched(engine: &Engine, name: &str, options: RunOptions, out: &Output) -> Result<Outcome> {
    let bar = bar(name, out)?;
    let outcome = engine.run(name, &RunOptions { watch: Some(watch(bar.clone())), ..options }).await;
    bar.finish_and_clear();
    outcome
}

fn bar(name: &str, out: &Output) -> Result<ProgressBar> {
    let style = ProgressStyle::with_template("{spinner} {prefix} [{bar:30}] {msg} {elapsed}").map_err(Error::bug)?;
    let bar = out.bars.add(ProgressBar::new(1)).with_style(style.progress_chars("=> ")).with_prefix(name.to_owned());
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(100));
    }
    Ok(bar)
}

fn watch(bar: ProgressBar) -> Arc<dyn Fn(Progress) + Send + Sync> {
    Arc::new(move |Progress { bytes, total_bytes, rows }| {
        bar.set_length(total_bytes.max(1));
        bar.set_position(bytes);
        bar.set_message(count(rows, "row"));
    })
}

fn report(outcome: &Outcome, out: &Output) -> Exit {
    let run = match outcome {
        Outcome::Ran(run) => run,
        Outcome::Skipped { pipeline, reason } => {
            let why = if *reason == Skip::Busy { "being run by another process".into() } else { word(reason) };
            out.line(format!("{pipeline}: skipped, as it is {why}"));
            return Exit::Done;
        }
    };
    summarize(run, out);
    match &run.error {
        Some(error) => {
            out.explain(&error.clone().within(&run.pipeline));
            error.into()
        }
        None if run.tally.rejected > 0 => Exit::RowsSetAside,
        None => Exit::Done,
    }
}

/// Says how a run went, in one line.
pub fn summarize(run: &Run, out: &Output) {
    let (name, tally) = (&run.pipeline, &run.tally);
    let mut parts = Vec::new();
    let mut part = |number: u64, noun: &str, what: &str| {
        parts.extend((number > 0).then(|| format!("{} {what}", count(number, noun))));
    };
    part(tally.rows, "row", &format!("sent ({})", HumanBytes(tally.bytes_sent)));
    part(tally.rows.saturating_sub(run.rows_written), "row", "already there or superseded");
    part(tally.filtered, "row", "filtered out");
    part(tally.changes.wide_numbers, "wide number", "kept as text");
    part(tally.changes.broken_surrogates, "broken character", "replaced");
    part(tally.changes.duplicate_keys, "duplicate key", "dropped");
    part(tally.rejected, "row", &format!("set aside (see `tailrace rejects list {name}`)"));
    match &run.error {
        Some(_) => parts.push("failed".into()),
        None if parts.is_empty() => parts.push("nothing new".into()),
        None => {}
    }
    let kind = if run.kind == RunKind::Backfill { " (backfill)" } else { "" };
    out.line(format!("{name}{kind}: {} [run {}]", parts.join(", "), run.id));
}
