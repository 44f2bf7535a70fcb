//! The commands that read the state: `status`, `runs`, `logs` and `rejects list`.

use indicatif::HumanBytes;
use jiff::Timestamp;
use tailrace::model::{Level, Run, RunId, Span};
use tailrace::{Engine, Result, Status};

use crate::output::{Exit, Output, brief, time, word};

const TEXT_CHARS: usize = 300;

pub async fn status(engine: &Engine, out: &Output) -> Result<Exit> {
    let all = engine.status().await?;
    let row = |status: &Status| {
        let last = status.last_run.as_ref().map(|run| format!("{} at {}", word(run.status), time(run.started_at)));
        vec![
            status.pipeline.clone(),
            format!("{}/{}", status.destination, status.table),
            status.rows.to_string(),
            status.rejected.to_string(),
            last.unwrap_or_else(|| "never".into()),
        ]
    };
    out.result(&all, || {
        out.table(&["PIPELINE", "TABLE", "ROWS SENT", "SET ASIDE", "LAST RUN"], all.iter().map(row));
        for status in &all {
            if let Some(error) = status.last_run.as_ref().and_then(|run| run.error.as_ref()) {
                format!("\n{}: {error}\n  {}", status.pipeline, error.remedy).lines().for_each(|line| out.line(line));
            }
        }
    })
}

pub async fn runs(engine: &Engine, pipeline: Option<String>, limit: u64, out: &Output) -> Result<Exit> {
    let runs = engine.runs(pipeline.as_deref(), limit).await?;
    let row = |run: &Run| {
        let took = run.finished_at.map(|end| format!("{:.1}s", end.duration_since(run.started_at).as_secs_f64()));
        vec![
            run.id.to_string(),
            run.pipeline.clone(),
            word(run.status),
            time(run.started_at),
            took.unwrap_or_default(),
            run.tally.rows.to_string(),
            run.tally.rejected.to_string(),
            HumanBytes(run.tally.bytes_sent).to_string(),
            HumanBytes(run.bytes_billed).to_string(),
            run.tally.span.and_then(range).unwrap_or_default(),
        ]
    };
    let header = ["RUN", "PIPELINE", "STATUS", "STARTED", "TOOK", "ROWS", "SET ASIDE", "SENT", "BILLED", "DATA RANGE"];
    out.result(&runs, || out.table(&header, runs.iter().map(row)))
}

fn range(span: Span) -> Option<String> {
    let [first, last] = [span.start, span.end - 1].map(|micros| Timestamp::from_microsecond(micros).ok().map(time));
    Some(format!("{} to {}", first?, last?))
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
            out.line(format!("{}:{}: {} [run {}]", reject.file, reject.line, reject.reason, stored.run));
            out.line(format!("    {}", brief(String::from_utf8_lossy(&reject.text).trim_end(), TEXT_CHARS)));
        }
        if rejects.is_empty() {
            out.line("No rows are set aside.");
        }
    })
}
