//! Finding and creating tables.

use tailrace_sdk::sql::{FoundColumn, check_columns, refuse_differences};
use tailrace_sdk::{Error, Result, Table, TableState, Value, sqlite, unique_id};

use crate::sql::{self, run, text};
use crate::write;

const GENERATION_PREFIX: &str = "_tailrace_index_";

pub fn prepare(table: &Table, create: bool) -> Result<Option<TableState>> {
    let lower = table.name.to_ascii_lowercase();
    if lower.starts_with("sqlite_") || lower.starts_with("_tailrace_") {
        return Err(Error::config(format!("the table name {} is reserved", table.name))
            .remedy("Choose a name that doesn't start with sqlite_ or _tailrace_."));
    }
    // One transaction, so that two pipelines that share a new table agree on its generation.
    run("BEGIN IMMEDIATE")?;
    let found = columns(table)?;
    if !found.is_empty() {
        refuse_differences(&table.name, &check_columns(table, &found, sql::type_name))?;
    } else if create {
        run(&sql::create_table(&sql::target(table), &table.columns))?;
    } else {
        run("ROLLBACK")?;
        return Ok(None);
    }
    write::create_ledger()?;
    let generation = generation(table)?;
    let empty = sqlite::execute(&format!("SELECT 1 FROM {} LIMIT 1", sql::target(table)), &[])?.rows.is_empty();
    run("COMMIT")?;
    Ok(Some(TableState { address: lower, generation, empty }))
}

fn columns(table: &Table) -> Result<Vec<FoundColumn>> {
    let query = "SELECT name, type, \"notnull\" AND dflt_value IS NULL FROM pragma_table_info(?)";
    let rows = sqlite::execute(query, &[Value::Text(table.name.clone())])?.rows;
    let column = |row: &Vec<Value>| FoundColumn {
        name: text(&row[0]),
        kind: text(&row[1]),
        required: matches!(row[2], Value::Integer(1)),
    };
    Ok(rows.iter().map(column).collect())
}

fn generation(table: &Table) -> Result<String> {
    let query = "SELECT name FROM pragma_index_list(?) WHERE instr(name, ?) = 1";
    let found = sqlite::execute(query, &[Value::Text(table.name.clone()), Value::Text(GENERATION_PREFIX.into())])?;
    if let Some(row) = found.rows.first() {
        return Ok(text(&row[0]));
    }
    let generation = format!("{GENERATION_PREFIX}{}", unique_id());
    run(&sql::create_index(table, &generation))?;
    Ok(generation)
}
