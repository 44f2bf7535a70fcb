//! Rows set aside.

use std::collections::HashSet;

use serde::Serialize;
use tailrace_model::{Nonce, Purpose, Reject, Result, RunId, Scope};

use crate::sql::{Row, Tx};
use crate::windows::stream_id;
use crate::{Credit, Lease, Store, digest};

/// A row that was set aside.
#[derive(Clone, Debug, Serialize)]
pub struct StoredReject {
    /// Its number, which rises in the order of reading.
    pub id: i64,
    /// The run that set it aside.
    pub run: RunId,
    /// The row, and why.
    #[serde(flatten)]
    pub reject: Reject,
}

/// The rows that a pipeline table has set aside, for telling when a read meets one again.
pub struct SetAside(HashSet<u128>);

impl SetAside {
    /// Whether this row, whatever its reason, is one of them.
    pub fn contains(&self, row: &Reject) -> bool {
        self.0.contains(&number(&fingerprint(row)))
    }
}

/// Not by the file's name, which may have changed by the time that it is read again.
fn fingerprint(row: &Reject) -> String {
    digest(&[&row.line.to_le_bytes(), &row.text])
}

fn number(fingerprint: &str) -> u128 {
    u128::from_str_radix(fingerprint, 16).unwrap_or_default()
}

impl Lease {
    /// The rows set aside so far, if there are any.
    pub async fn already_set_aside(&self) -> Result<Option<SetAside>> {
        let query = "SELECT fingerprint FROM rejects WHERE stream = ?1 AND run IS NOT NULL";
        let all =
            self.read(|tx, stream| tx.all(query, &[&stream], |mut row| Ok(number(&row.get::<String>()?)))).await?;
        Ok((!all.is_empty()).then(|| SetAside(all.into_iter().collect())))
    }

    /// Stores rows that a read can't deliver. They count only if that read is credited.
    pub async fn set_aside(&self, nonce: Nonce, rejects: Vec<Reject>) -> Result<()> {
        let insert = "INSERT INTO rejects (stream, nonce, fingerprint, file, line, reason, original, header)
                      VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)";
        self.write(move |tx, stream| {
            for reject @ Reject { file, line, reason, text, header } in &rejects {
                let fingerprint = fingerprint(reject);
                tx.execute(insert, &[&stream, &nonce.0, &fingerprint, file, line, reason, text, header])?;
            }
            Ok(())
        })
        .await
    }
}

impl Store {
    /// Up to `limit` of a pipeline table's rows set aside, oldest first, from after the number `after`.
    pub async fn rejects(&self, name: &str, after: i64, limit: u64) -> Result<Vec<StoredReject>> {
        let name = name.to_owned();
        let query = "SELECT id, run, file, line, reason, original, header FROM rejects
                     WHERE stream = ?1 AND id > ?2 AND run IS NOT NULL ORDER BY id LIMIT ?3";
        self.read(move |tx| tx.all(query, &[&stream_id(tx, &name)?, &after, &limit], stored)).await
    }

    /// How many rows a pipeline table has set aside.
    pub async fn reject_count(&self, name: &str) -> Result<u64> {
        let name = name.to_owned();
        let query = "SELECT count(*) FROM rejects WHERE stream = ?1 AND run IS NOT NULL";
        self.read(move |tx| tx.one(query, &[&stream_id(tx, &name)?])).await
    }
}

fn stored(mut row: Row) -> Result<StoredReject> {
    let (id, run) = (row.get()?, RunId(row.get()?));
    let reject =
        Reject { file: row.get()?, line: row.get()?, reason: row.get()?, text: row.get()?, header: row.get()? };
    Ok(StoredReject { id, run, reject })
}

pub(crate) fn publish(tx: &Tx, stream: i64, credit: &Credit) -> Result<()> {
    if credit.window.purpose == Purpose::Sync(Scope::All) {
        tx.execute(
            "DELETE FROM rejects WHERE stream = ?1 AND run IS NOT NULL AND fingerprint IN
             (SELECT fingerprint FROM rejects WHERE stream = ?1 AND nonce = ?2 AND run IS NULL)",
            &[&stream, &credit.window.nonce.0],
        )?;
    }
    let update = "UPDATE rejects SET run = ?3 WHERE stream = ?1 AND nonce = ?2 AND run IS NULL";
    tx.execute(update, &[&stream, &credit.window.nonce.0, &credit.run.0]).map(drop)
}
