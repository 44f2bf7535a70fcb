//! Commits. Each is one transaction that changes the table and adds its slot to a ledger.

use tailrace_sdk::sql::WOULD_LOSE;
use tailrace_sdk::{Change, Error, ErrorKind, Receipt, Result, Rows, Slot, Value, WriteMode, sqlite};

use crate::sql::{self, STAGING, run, text};

pub fn create_ledger() -> Result<()> {
    run("CREATE TABLE IF NOT EXISTS main._tailrace_commits (series TEXT NOT NULL, sequence INTEGER NOT NULL, \
         nonce TEXT NOT NULL, row_count INTEGER NOT NULL, PRIMARY KEY (series, sequence)) WITHOUT ROWID")
}

pub fn outcome(slot: &Slot) -> Result<Option<Receipt>> {
    let query = "SELECT nonce, row_count FROM main._tailrace_commits WHERE series = ? AND sequence = ?";
    let found = sqlite::execute(query, &slot_values(slot))?;
    Ok(found.rows.first().map(|row| receipt(text(&row[0]), count(&row[1]))))
}

pub fn commit(change: &Change, rows: Rows) -> Result<Receipt> {
    // An append goes straight in. Other modes choose among the rows, so they need them all first.
    let direct = if change.mode == WriteMode::Append {
        Some(rows)
    } else {
        run(&format!("DROP TABLE IF EXISTS {STAGING}"))?;
        run("BEGIN")?;
        run(&sql::create_table(STAGING, &rows.columns()))?;
        copy(rows, STAGING)?;
        run("COMMIT")?;
        None
    };

    run("BEGIN IMMEDIATE")?;
    if let Some(holder) = outcome(&change.slot)? {
        run("ROLLBACK")?;
        return Ok(holder);
    }
    let written = match direct {
        Some(rows) => copy(rows, &sql::target(&change.table))?,
        None => write_staged(change)?,
    };
    let [series, sequence] = slot_values(&change.slot);
    let entry = [series, sequence, Value::Text(change.nonce.clone()), Value::Integer(written.cast_signed())];
    sqlite::execute("INSERT INTO main._tailrace_commits VALUES (?, ?, ?, ?)", &entry)?;
    // A crash before this line leaves neither the rows nor the ledger entry.
    run("COMMIT")?;
    Ok(receipt(change.nonce.clone(), written))
}

fn copy(rows: Rows, into: &str) -> Result<u64> {
    let insert = sql::insert_values(into, &rows.columns());
    rows.map(|chunk| sqlite::execute_chunk(&insert, &chunk?)).sum()
}

fn write_staged(change: &Change) -> Result<u64> {
    let table = &change.table;
    if change.mode == WriteMode::Replace && change.lossless {
        let lost = first_count(&sql::lost_rows(table, change.span)?)?;
        if lost > 0 {
            return Err(Error::new(ErrorKind::Data, format!("{WOULD_LOSE}{lost}")));
        }
    }
    let statements = match change.mode {
        WriteMode::Merge => sql::merge(table).into(),
        WriteMode::InsertMissing => {
            let (listing, inserts) = sql::insert_missing(table);
            listing.iter().try_for_each(|statement| run(statement))?;
            inserts.into()
        }
        WriteMode::Replace => {
            let (clearing, insert) = sql::replace(change)?;
            clearing.iter().try_for_each(|statement| run(statement))?;
            vec![insert]
        }
        WriteMode::Append => vec![sql::append(table)],
    };
    let mut written = 0;
    for statement in statements {
        run(&statement)?;
        written += first_count("SELECT changes()")?;
    }
    run(&format!("DROP TABLE {STAGING}"))?;
    Ok(written)
}

fn slot_values(slot: &Slot) -> [Value; 2] {
    [Value::Text(slot.series.clone()), Value::Integer(slot.sequence.cast_signed())]
}

fn first_count(query: &str) -> Result<u64> {
    Ok(count(&sqlite::execute(query, &[])?.rows[0][0]))
}

fn count(value: &Value) -> u64 {
    match value {
        Value::Integer(count) => count.cast_unsigned(),
        _ => 0,
    }
}

fn receipt(nonce: String, rows: u64) -> Receipt {
    Receipt { nonce, rows: Some(rows), bytes_billed: 0 }
}
