//! The state's format. A released migration never changes; a new format is a new file in this list.

use rusqlite::Connection;
use tailrace_model::{Error, Result};

use crate::sql::{Tx, failure};

const MIGRATIONS: &[&str] = &[include_str!("migrations/1.sql")];

pub fn apply(connection: &mut Connection) -> Result<()> {
    connection.execute_batch("CREATE TABLE IF NOT EXISTS format (version BIGINT PRIMARY KEY)").map_err(failure)?;
    let version: u64 = Tx { connection, project: "" }.one("SELECT coalesce(max(version), 0) FROM format", &[])?;
    let Some(pending) = MIGRATIONS.get(version as usize..) else {
        let known = MIGRATIONS.len();
        return Err(Error::config(format!("the state has format {version}, and this Tailrace reads up to {known}"))
            .remedy("Use the newer Tailrace that wrote it."));
    };
    for (migration, version) in pending.iter().zip(version + 1..) {
        let transaction = connection.transaction_with_behavior(rusqlite::TransactionBehavior::Immediate);
        let transaction = transaction.map_err(failure)?;
        transaction.execute_batch(migration).map_err(failure)?;
        Tx { connection: &transaction, project: "" }.execute("INSERT INTO format VALUES (?1)", &[&version])?;
        transaction.commit().map_err(failure)?;
    }
    Ok(())
}
