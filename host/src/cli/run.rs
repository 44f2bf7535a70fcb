//! `run`: deliver in the foreground, with a progress bar.

use std::sync::Arc;
use std::time::Duration;

use indicatif::{HumanBytes, ProgressBar, ProgressStyle};
use tailrace::model::{Run, count};
use tailrace::{Choice, Engine, Error, Outcome, Progress, Result, RunOptions};

use crate::args;
use crate::output::{Exit, Output};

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
        let bar = bar(&name, out)?;
        let options = RunOptions { choice, allow_rejects: arguments.allow_rejects, watch: Some(watch(bar.clone())) };
        let outcome = engine.run(&name, &options).await;
        bar.finish_and_clear();
        match outcome.as_ref().map_err(Clone::clone)? {
            Outcome::Busy { .. } => out.line(format!("{name}: skipped, as another process is running it")),
            Outcome::Ran(run) => exit = exit.max(report(run, out)),
        }
        outcomes.extend(outcome);
    }
    out.result(&outcomes, || ()).map(|_| exit)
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

/// Says how a run went, in one line and any error.
fn report(run: &Run, out: &Output) -> Exit {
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
    out.line(format!("{name}: {} [run {}]", parts.join(", "), run.id));
    match &run.error {
        Some(error) => {
            out.explain(&error.clone().within(name));
            error.into()
        }
        None if tally.rejected > 0 => Exit::RowsSetAside,
        None => Exit::Done,
    }
}
