//! Runs one statement and collects its rows, up to the response size limit.

use rusqlite::types::ValueRef;
use rusqlite::{Connection, params_from_iter};
use tailrace_model::Error;

use super::Failure;
use crate::bindings::types::{ResultSet, Value};
use crate::limits::Exceeded;

pub fn execute(connection: &Connection, sql: &str, parameters: &[Value], limit: u64) -> Result<ResultSet, Failure> {
    let mut statement = connection.prepare(sql)?;
    let columns: Vec<String> = statement.column_names().map(String::from).collect();
    let mut found = statement.query(params_from_iter(parameters.iter().map(parameter)))?;
    let (mut rows, mut size) = (Vec::new(), 0);
    while let Some(row) = found.next()? {
        let mut values = Vec::with_capacity(columns.len());
        for index in 0..columns.len() {
            let cell = row.get_ref(index)?;
            size += cost(cell) as u64;
            if size > limit {
                return Err(Error::from(Exceeded::ResponseSize(limit)).into());
            }
            values.push(value(cell));
        }
        rows.push(values);
    }
    Ok(ResultSet { columns, rows })
}

fn parameter(value: &Value) -> ValueRef<'_> {
    match value {
        Value::Null => ValueRef::Null,
        Value::Boolean(value) => ValueRef::Integer(i64::from(*value)),
        Value::Integer(value) => ValueRef::Integer(*value),
        Value::Real(value) => ValueRef::Real(*value),
        Value::Text(text) => ValueRef::Text(text.as_bytes()),
    }
}

/// The bytes that a cell takes once it is a [`Value`].
fn cost(cell: ValueRef<'_>) -> usize {
    size_of::<Value>()
        + match cell {
            ValueRef::Text(text) => text.len(),
            ValueRef::Blob(bytes) => 2 * bytes.len(),
            _ => 0,
        }
}

fn value(cell: ValueRef<'_>) -> Value {
    match cell {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(value) => Value::Integer(value),
        ValueRef::Real(value) => Value::Real(value),
        ValueRef::Text(text) => Value::Text(String::from_utf8_lossy(text).into_owned()),
        ValueRef::Blob(bytes) => Value::Text(hex::encode(bytes)),
    }
}
