//! Runs, their logs, and the config revisions that they ran.

use jiff::{Timestamp, ZonedDateTime};
use tailrace_model::{Error, Lifecycle, LogLine, Result, Run, RunId, RunKind, RunStatus, Standing, Tally, Totals};

use crate::sql::{Json, Row, Tx, Word};
use crate::{Credit, Lease, Store, digest, standings, totals};

const RUN: &str = "SELECT id, pipeline, kind, status, started_at, finished_at, tally, rows_written, bytes_billed, error \
                   FROM runs";

/// One immutable form of a pipeline's definition. It refers to secrets and never holds one.
#[derive(Clone, Debug)]
pub struct Revision {
    /// Where it was declared.
    pub origin: String,
    /// The pipeline, its connections and their connectors' digests, as JSON.
    pub definition: String,
}

impl Revision {
    /// The name by which windows refer to it.
    pub fn digest(&self) -> String {
        digest(&[self.origin.as_bytes(), self.definition.as_bytes()])
    }
}

/// How a run ended.
pub struct Ending {
    /// Its status.
    pub status: RunStatus,
    /// Why it failed.
    pub error: Option<Error>,
    /// The last lines of its log.
    pub log: Vec<LogLine>,
    /// The time, in the project's zone.
    pub now: ZonedDateTime,
    /// The pipeline's runs that began before this are forgotten.
    pub horizon: Timestamp,
}

impl Lease {
    /// Records the start of a run, unless the pipeline is paused or stopped. It returns the standing before that.
    pub async fn begin_run(&self, now: Timestamp) -> Result<(Standing, Option<RunId>)> {
        let pipeline = self.name.clone();
        let insert =
            "INSERT INTO runs (project, pipeline, stream, kind, status, started_at, tally, rows_written, bytes_billed)
                      VALUES (?1, ?2, ?3, ?4, 'running', ?5, '{}', 0, 0) RETURNING id";
        self.write(move |tx, stream| {
            standings::amend(tx, &pipeline, now, |standing| {
                let before = standing.clone();
                if !standing.is_live() {
                    return Ok((before, None));
                }
                standing.lifecycle = Lifecycle::Running;
                let kind = if standing.active_backfill().is_some() { RunKind::Backfill } else { RunKind::Sync };
                let id = tx.one(insert, &[&tx.project, &pipeline, &stream, &Word(kind), &now])?;
                Ok((before, Some(RunId(id))))
            })
        })
        .await
    }

    /// Records the end of a run, and what that means for the pipeline's standing.
    pub async fn finish_run(
        &self,
        id: RunId,
        ending: Ending,
        conclude: impl FnOnce(&mut Standing) + Send + 'static,
    ) -> Result<Run> {
        let (pipeline, Ending { status, error, log, now, horizon }) = (self.name.clone(), ending);
        let update = "UPDATE runs SET status = ?2, finished_at = ?3, error = ?4 WHERE id = ?1";
        self.write(move |tx, _| {
            append_log(tx, id, &log)?;
            let failed = u64::from(error.is_some());
            tx.execute(update, &[&id.0, &Word(status), &now.timestamp(), &error.map(Json)])?;
            standings::amend(tx, &pipeline, now.timestamp(), |standing| {
                conclude(standing);
                Ok(())
            })?;
            totals::add(tx, &pipeline, &now, &Totals { failed, succeeded: 1 - failed, ..Totals::default() })?;
            let run = find(tx, id)?.ok_or_else(|| Error::bug("a run has vanished"))?;
            totals::prune(tx, &pipeline, &now, horizon.min(run.started_at)).map(|()| run)
        })
        .await
    }
}

impl Store {
    /// Keeps a revision, if it is new.
    pub async fn keep_revision(&self, revision: Revision) -> Result<()> {
        let insert = "INSERT INTO revisions VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO NOTHING";
        self.write(move |tx| {
            tx.execute(insert, &[&tx.project, &revision.digest(), &revision.origin, &revision.definition]).map(drop)
        })
        .await
    }

    /// One run.
    pub async fn run(&self, id: RunId) -> Result<Option<Run>> {
        self.read(move |tx| find(tx, id)).await
    }

    /// The latest runs of one pipeline or of all, newest first.
    pub async fn runs(&self, pipeline: Option<&str>, limit: u64) -> Result<Vec<Run>> {
        let pipeline = pipeline.map(String::from);
        self.read(move |tx| match pipeline {
            Some(pipeline) => {
                let query = format!("{RUN} WHERE project = ?1 AND pipeline = ?2 ORDER BY id DESC LIMIT ?3");
                tx.all(&query, &[&tx.project, &pipeline, &limit], run)
            }
            None => {
                tx.all(&format!("{RUN} WHERE +project = ?1 ORDER BY id DESC LIMIT ?2"), &[&tx.project, &limit], run)
            }
        })
        .await
    }

    /// Adds lines to a run's log.
    pub async fn append_log(&self, id: RunId, lines: Vec<LogLine>) -> Result<()> {
        self.write(move |tx| append_log(tx, id, &lines)).await
    }

    /// A run's log.
    pub async fn log(&self, id: RunId) -> Result<Vec<LogLine>> {
        let query = "SELECT written_at, level, message FROM logs JOIN runs ON runs.id = logs.run
                     WHERE run = ?1 AND project = ?2 ORDER BY written_at, logs.id";
        let line = |mut row: Row| Ok(LogLine { at: row.get()?, level: row.word()?, message: row.get()? });
        self.read(move |tx| tx.all(query, &[&id.0, &tx.project], line)).await
    }
}

pub(crate) fn add(tx: &Tx, pipeline: &str, credit: &Credit) -> Result<()> {
    let Tally { rows, rejected, bytes_sent, .. } = credit.seal.tally;
    let more = Totals { rows, rejected, bytes_sent, bytes_billed: credit.bytes_billed, ..Totals::default() };
    totals::add(tx, pipeline, &credit.now, &more)?;
    let Json::<Tally>(mut tally) = tx.one("SELECT tally FROM runs WHERE id = ?1", &[&credit.run.0])?;
    tally.add(&credit.seal.tally);
    let update = "UPDATE runs SET tally = ?2, rows_written = rows_written + ?3, bytes_billed = bytes_billed + ?4
                  WHERE id = ?1";
    tx.execute(update, &[&credit.run.0, &Json(tally), &credit.rows_written, &credit.bytes_billed]).map(drop)
}

fn append_log(tx: &Tx, id: RunId, lines: &[LogLine]) -> Result<()> {
    let insert = "INSERT INTO logs (run, written_at, level, message) VALUES (?1, ?2, ?3, ?4)";
    lines.iter().try_for_each(|line| tx.execute(insert, &[&id.0, &line.at, &Word(line.level), &line.message]).map(drop))
}

fn find(tx: &Tx, id: RunId) -> Result<Option<Run>> {
    Ok(tx.all(&format!("{RUN} WHERE id = ?1 AND project = ?2"), &[&id.0, &tx.project], run)?.pop())
}

fn run(mut row: Row) -> Result<Run> {
    Ok(Run {
        id: RunId(row.get()?),
        pipeline: row.get()?,
        kind: row.word()?,
        status: row.word()?,
        started_at: row.get()?,
        finished_at: row.get()?,
        tally: row.json()?,
        rows_written: row.get()?,
        bytes_billed: row.get()?,
        error: row.get::<Option<Json<Error>>>()?.map(|Json(error)| error),
    })
}
