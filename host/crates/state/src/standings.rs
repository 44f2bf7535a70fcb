//! Each pipeline's standing. Every change takes the next number, so a scheduler can ask cheaply for what is new.

use jiff::Timestamp;
use tailrace_model::{Error, Result, Standing};

use crate::Store;
use crate::sql::{Json, Tx};

impl Store {
    /// A pipeline's standing, once it has one.
    pub async fn standing(&self, pipeline: &str) -> Result<Option<Standing>> {
        let pipeline = pipeline.to_owned();
        self.read(move |tx| find(tx, &pipeline)).await
    }

    /// The standings that have changed since the change numbered `after`, each with its own number, in that order.
    pub async fn standings(&self, after: i64) -> Result<Vec<(i64, String, Standing)>> {
        let query = "SELECT change, name, standing FROM pipelines WHERE project = ?1 AND change > ?2 ORDER BY change";
        self.read(move |tx| tx.all(query, &[&tx.project, &after], |mut row| Ok((row.get()?, row.get()?, row.json()?))))
            .await
    }

    /// Changes some pipelines' standings, all or none. One that has none yet is created at `now`.
    pub async fn amend<T: Send + 'static>(
        &self,
        pipelines: Vec<String>,
        now: Timestamp,
        change: impl Fn(&str, &mut Standing) -> Result<T> + Send + 'static,
    ) -> Result<Vec<T>> {
        self.write(move |tx| {
            pipelines.iter().map(|name| amend(tx, name, now, |standing| change(name, standing))).collect()
        })
        .await
    }

    /// Changes one pipeline's standing, and returns it.
    pub async fn amend_one(
        &self,
        pipeline: &str,
        now: Timestamp,
        change: impl Fn(&mut Standing) -> Result<()> + Send + 'static,
    ) -> Result<Standing> {
        let changed =
            self.amend(vec![pipeline.into()], now, move |_, standing| change(standing).map(|()| standing.clone()));
        changed.await?.pop().ok_or_else(|| Error::bug("a standing has vanished"))
    }
}

pub(crate) fn amend<T>(
    tx: &Tx,
    name: &str,
    now: Timestamp,
    change: impl FnOnce(&mut Standing) -> Result<T>,
) -> Result<T> {
    let before = find(tx, name)?;
    let mut standing = before.clone().unwrap_or_else(|| Standing::new(now));
    let value = change(&mut standing)?;
    if before.as_ref() != Some(&standing) {
        let next: i64 =
            tx.one("SELECT coalesce(max(change), 0) + 1 FROM pipelines WHERE project = ?1", &[&tx.project])?;
        let upsert = "INSERT INTO pipelines VALUES (?1, ?2, ?3, ?4)
                      ON CONFLICT (project, name) DO UPDATE SET change = ?3, standing = ?4";
        tx.execute(upsert, &[&tx.project, &name, &next, &Json(standing)])?;
    }
    Ok(value)
}

fn find(tx: &Tx, name: &str) -> Result<Option<Standing>> {
    let query = "SELECT standing FROM pipelines WHERE project = ?1 AND name = ?2";
    Ok(tx.first(query, &[&tx.project, &name])?.map(|Json(standing)| standing))
}
