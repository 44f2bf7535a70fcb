//! The one SQLite database that the connection grants. A transaction left open is rolled back when the call ends.

use crate::__bindings::tailrace::connector::sqlite as host;
use crate::rows::Place;
use crate::{Chunk, Error, Result, ResultSet, Value};

/// Runs one statement and returns its rows.
pub fn execute(sql: &str, parameters: &[Value]) -> Result<ResultSet> {
    host::execute(sql, parameters)
}

/// Runs one statement for each row of an Arrow chunk, with the row's values as parameters. Returns the row count.
pub fn execute_chunk(sql: &str, chunk: &Chunk) -> Result<u64> {
    match &chunk.0 {
        Place::Host(chunk) => host::execute_chunk(sql, chunk),
        Place::Guest(_) => Err(Error::bug("only a chunk from the host can be bound")),
    }
}
