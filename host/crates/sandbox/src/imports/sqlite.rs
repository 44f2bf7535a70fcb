//! The `sqlite` import.

use tailrace_model::{Error, ErrorKind, Result};
use wasmtime::component::Resource;

use super::{HeldChunk, Host, Reply};
use crate::bindings::sqlite;
use crate::bindings::types::{ResultSet, Value};
use crate::sqlite::Database;

impl Host {
    fn database(&mut self) -> Result<&Database> {
        self.granted()?;
        let refusal = || Error::new(ErrorKind::Permission, "the connection grants no SQLite database");
        self.database.as_ref().ok_or_else(refusal)
    }
}

impl sqlite::Host for Host {
    async fn execute(&mut self, sql: String, parameters: Vec<Value>) -> Reply<ResultSet> {
        let outcome = async { self.database()?.execute(sql, parameters).await }.await;
        self.reply(outcome)
    }

    async fn execute_chunk(&mut self, sql: String, chunk: Resource<HeldChunk>) -> Reply<u64> {
        let chunk = self.handles.get(&chunk)?.bytes.clone();
        let outcome = async { self.database()?.execute_chunk(sql, chunk).await }.await;
        self.reply(outcome)
    }
}
