//! Runs, their logs, and the config revisions that they ran.

use jiff::Timestamp;
use tailrace_model::{Error, LogLine, Result, Run, RunId, RunStatus, Tally};

use crate::sql::{Json, Row, Tx, Word};
use crate::{Credit, Lease, Store, digest};

const RUN: &str = "SELECT id, pipeline, status, started_at, finished_at, tally, rows_written, bytes_billed, error \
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

impl Lease {
    /// Records the start of a run.
    pub async fn begin_run(&self, now: Timestamp) -> Result<RunId> {
        let pipeline = self.name.clone();
        let insert =
            "INSERT INTO runs (project, pipeline, stream, status, started_at, tally, rows_written, bytes_billed)
                      VALUES (?1, ?2, ?3, 'running', ?4, '{}', 0, 0) RETURNING id";
        self.write(move |tx, stream| tx.one(insert, &[&tx.project, &pipeline, &stream, &now]).map(RunId)).await
    }

    /// Records the end of a run, with the last lines of its log.
    pub async fn finish_run(&self, id: RunId, error: Option<Error>, log: Vec<LogLine>, now: Timestamp) -> Result<Run> {
        let status = if error.is_some() { RunStatus::Failed } else { RunStatus::Succeeded };
        let update = "UPDATE runs SET status = ?2, finished_at = ?3, error = ?4 WHERE id = ?1";
        self.write(move |tx, _| {
            append_log(tx, id, &log)?;
            tx.execute(update, &[&id.0, &Word(status), &now, &error.map(Json)])?;
            find(tx, id)?.ok_or_else(|| Error::bug("a run has vanished"))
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

pub(crate) fn add(tx: &Tx, credit: &Credit) -> Result<()> {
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
        status: row.word()?,
        started_at: row.get()?,
        finished_at: row.get()?,
        tally: row.json()?,
        rows_written: row.get()?,
        bytes_billed: row.get()?,
        error: row.get::<Option<Json<Error>>>()?.map(|Json(error)| error),
    })
}
