//! Daily totals, and forgetting old history.

use jiff::civil::Date;
use jiff::{Timestamp, ToSpan, ZonedDateTime};
use serde::Serialize;
use tailrace_model::{Result, Totals};

use crate::sql::{Json, Row, Tx, Word};
use crate::{Store, standings};

/// The most runs kept of one pipeline, however young.
const RUNS: u64 = 10_000;
/// How long daily totals are kept.
const DAYS: i64 = 800;

/// One pipeline's counts for one day.
#[derive(Clone, Debug, Serialize)]
pub struct Day {
    /// The day, in the project's time zone.
    pub day: Date,
    /// The pipeline's name.
    pub pipeline: String,
    /// The counts.
    #[serde(flatten)]
    pub totals: Totals,
}

impl Store {
    /// The daily totals of one pipeline or of all, from a day on, newest first.
    pub async fn days(&self, pipeline: Option<&str>, from: Date) -> Result<Vec<Day>> {
        let pipeline = pipeline.map(String::from);
        let query = "SELECT day, pipeline, totals FROM days WHERE project = ?1 AND (pipeline = ?2 OR ?2 IS NULL)
                     AND day >= ?3 ORDER BY day DESC, pipeline";
        let day = |mut row: Row| Ok(Day { day: row.word()?, pipeline: row.get()?, totals: row.json()? });
        self.read(move |tx| tx.all(query, &[&tx.project, &pipeline, &Word(from)], day)).await
    }
}

/// Adds to a pipeline's totals: those of the day of `now`, and those of its whole life.
pub(crate) fn add(tx: &Tx, pipeline: &str, now: &ZonedDateTime, more: &Totals) -> Result<()> {
    let (day, query) = (Word(now.date()), "SELECT totals FROM days WHERE project = ?1 AND pipeline = ?2 AND day = ?3");
    let mut totals =
        tx.first(query, &[&tx.project, &pipeline, &day])?.map_or_else(Totals::default, |Json(so_far)| so_far);
    totals.add(more);
    let upsert =
        "INSERT INTO days VALUES (?1, ?2, ?3, ?4) ON CONFLICT (project, pipeline, day) DO UPDATE SET totals = ?4";
    tx.execute(upsert, &[&tx.project, &pipeline, &day, &Json(totals)])?;
    standings::amend(tx, pipeline, now.timestamp(), |standing| {
        standing.totals.add(more);
        Ok(())
    })
}

/// Forgets a pipeline's runs that began before `horizon` or are too many, with their logs.
pub(crate) fn prune(tx: &Tx, pipeline: &str, now: &ZonedDateTime, horizon: Timestamp) -> Result<()> {
    let (project, runs) = (&tx.project, "FROM runs WHERE project = ?1 AND pipeline = ?2");
    let young = format!("SELECT id {runs} AND started_at >= ?3 ORDER BY id LIMIT 1");
    let within_count = format!("SELECT id {runs} ORDER BY id DESC LIMIT 1 OFFSET ?3");
    let first_kept = [
        tx.first::<i64>(&young, &[project, &pipeline, &horizon])?,
        tx.first(&within_count, &[project, &pipeline, &(RUNS - 1)])?,
    ];
    let first_kept = first_kept.into_iter().flatten().max();
    tx.execute(
        &format!("DELETE FROM logs WHERE run IN (SELECT id {runs} AND id < ?3)"),
        &[project, &pipeline, &first_kept],
    )?;
    tx.execute(&format!("DELETE {runs} AND id < ?3"), &[project, &pipeline, &first_kept])?;
    let old_days = "DELETE FROM days WHERE project = ?1 AND pipeline = ?2 AND day < ?3";
    tx.execute(old_days, &[project, &pipeline, &Word(now.date().saturating_sub(DAYS.days()))]).map(drop)
}
