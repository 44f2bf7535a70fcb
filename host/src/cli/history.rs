//! The commands that read the state: `status`, `runs`, `logs` and `rejects list`.

use indicatif::HumanBytes;
use tailrace::model::{Failure, Level, Lifecycle, Run, RunId, count};
use tailrace::{Day, Engine, Result, Status};

use crate::output::{Exit, Output, brief, instant, time, word};

const TEXT_CHARS: usize = 300;

pub async fn status(engine: &Engine, out: &Output) -> Result<Exit> {
    let all = engine.status().await?;
    let row = |status: &Status| {
        let standing = &status.standing;
        let state = match standing.lifecycle {
            Lifecycle::Running if standing.failure.is_some() => "failing".into(),
            _ if standing.is_live() && standing.active_backfill().is_some() => "backfilling".into(),
            lifecycle => word(lifecycle),
        };
        let last = status.last_run.as_ref().map(|run| format!("{} at {}", word(run.status), time(run.started_at)));
        vec![
            status.pipeline.clone(),
            state,
            format!("{}/{}", status.destination, status.table),
            standing.totals.rows.to_string(),
            status.rejected.to_string(),
            last.unwrap_or_else(|| "never".into()),
            status.next_run_at.map(time).unwrap_or_default(),
        ]
    };
    let is_served = engine.is_served().await?;
    out.result(&all, || {
        out.table(
            &["PIPELINE", "STATE", "TABLE", "ROWS SENT", "SET ASIDE", "LAST RUN", "NEXT DUE"],
            all.iter().map(row),
        );
        all.iter().flat_map(remarks).for_each(|remark| format!("\n{remark}").lines().for_each(|line| out.line(line)));
        if !is_served {
            out.note("No `tailrace serve` is running on this state, so pipelines run only with `tailrace run`.");
        }
    })
}

fn remarks(Status { pipeline, standing, .. }: &Status) -> impl Iterator<Item = String> {
    let failure = standing.failure.as_ref().map(|Failure { error, .. }| {
        let outlook = if error.kind.needs_person() { "needs a person" } else { "will be tried again" };
        format!("{pipeline} {outlook}: {error}\n  {}", error.remedy)
    });
    let backfill = standing.active_backfill().map(|backfill| match backfill.done_until {
        Some(until) => format!(
            "{pipeline} is backfilled up to {}, with {} written",
            instant(until),
            count(backfill.rows_written, "row")
        ),
        None => format!("{pipeline} has a backfill that has yet to finish a window"),
    });
    failure.into_iter().chain(backfill)
}

pub async fn days(engine: &Engine, pipeline: Option<String>, days: u16, out: &Output) -> Result<Exit> {
    let days = engine.days(pipeline.as_deref(), days).await?;
    let row = |Day { day, pipeline, totals }: &Day| {
        let counts = [totals.succeeded, totals.failed, totals.rows, totals.rejected].map(|number| number.to_string());
        let sizes = [totals.bytes_sent, totals.bytes_billed].map(|bytes| HumanBytes(bytes).to_string());
        [day.to_string(), pipeline.clone()].into_iter().chain(counts).chain(sizes).collect()
    };
    let header = ["DAY", "PIPELINE", "SUCCEEDED", "FAILED", "ROWS", "SET ASIDE", "SENT", "BILLED"];
    out.result(&days, || out.table(&header, days.iter().map(row)))
}

pub async fn runs(engine: &Engine, pipeline: Option<String>, limit: u64, out: &Output) -> Result<Exit> {
    let runs = engine.runs(pipeline.as_deref(), limit).await?;
    let row = |run: &Run| {
        let took = run.finished_at.map(|end| format!("{:.1}s", end.duration_since(run.started_at).as_secs_f64()));
        vec![
            run.id.to_string(),
            run.pipeline.clone(),
            word(run.kind),
            word(run.status),
            time(run.started_at),
            took.unwrap_or_default(),
            run.tally.rows.to_string(),
            run.tally.rejected.to_string(),
            HumanBytes(run.tally.bytes_sent).to_string(),
            HumanBytes(run.bytes_billed).to_string(),
            run.tally
                .span
                .map(|span| format!("{} to {}", instant(span.start), instant(span.end - 1)))
                .unwrap_or_default(),
        ]
    };
    let header =
        ["RUN", "PIPELINE", "KIND", "STATUS", "STARTED", "TOOK", "ROWS", "SET ASIDE", "SENT", "BILLED", "DATA RANGE"];
    out.result(&runs, || out.table(&header, runs.iter().map(row)))
}

pub async fn logs(engine: &Engine, run: RunId, detail: bool, out: &Output) -> Result<Exit> {
    let lines = engine.log(run).await?;
    out.result(&lines, || {
        for line in lines.iter().filter(|line| detail || line.level > Level::Debug) {
            out.line(format!("{}  {:5}  {}", time(line.at), word(line.level), line.message));
        }
    })
}

pub async fn rejects(engine: &Engine, pipeline: &str, after: i64, limit: u64, out: &Output) -> Result<Exit> {
    let mut rejects = engine.rejects(pipeline, after, limit + 1).await?;
    if rejects.len() as u64 > limit {
        rejects.pop();
        let last = rejects.last().map_or(after, |last| last.id);
        out.note(format!("There are more than these {limit}: add --after {last}, or raise --limit."));
    }
    out.result(&rejects, || {
        for stored in &rejects {
            let reject = &stored.reject;
            out.line(format!("{}: {} [run {}]", reject.place(), reject.reason, stored.run));
            out.line(format!("    {}", brief(String::from_utf8_lossy(&reject.text).trim_end(), TEXT_CHARS)));
        }
        if rejects.is_empty() {
            out.line("No rows are set aside.");
        }
    })
}
