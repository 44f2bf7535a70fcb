//! The one SQLite database that a connection grants. All work on it is done off the async threads.

mod chunk;
mod confine;
mod failure;
mod location;
mod statement;

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use rusqlite::Connection;
use tailrace_model::{Error, Limits, Result};

use self::failure::Failure;
pub use self::location::Location;
use crate::bindings::types::{ResultSet, Value};
use crate::{blocking, lock};

/// One instance's connection, opened by its first statement.
pub struct Database(Arc<Shared>);

struct Shared {
    location: Location,
    limits: Limits,
    connection: Mutex<Option<Connection>>,
    /// Set when the instance is gone, as at its wall time limit. It stops the statement under way.
    abandoned: Arc<AtomicBool>,
}

impl Database {
    pub fn new(location: Location, limits: Limits) -> Self {
        Self(Arc::new(Shared { location, limits, connection: Mutex::new(None), abandoned: Arc::default() }))
    }

    pub async fn execute(&self, sql: String, parameters: Vec<Value>) -> Result<ResultSet> {
        let limit = self.0.limits.response_size;
        self.with(move |connection| statement::execute(connection, &sql, &parameters, limit)).await
    }

    pub async fn execute_chunk(&self, sql: String, chunk: Bytes) -> Result<u64> {
        self.with(move |connection| chunk::execute(connection, &sql, chunk)).await
    }

    /// Rolls back a transaction that a call left open.
    pub async fn roll_back(&self) -> Result<()> {
        if lock(&self.0.connection).as_ref().is_none_or(Connection::is_autocommit) {
            return Ok(());
        }
        self.with(|connection| Ok(connection.execute_batch("ROLLBACK")?)).await
    }

    /// Stops any statement and closes the connection, which rolls back.
    pub async fn close(self) {
        let shared = self.0.clone();
        drop(self);
        tokio::task::spawn_blocking(move || drop(lock(&shared.connection).take())).await.ok();
    }

    async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Connection) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T> {
        let shared = self.0.clone();
        blocking(move || shared.run(work).map_err(|failure| failure.explain(&shared.location))).await
    }
}

impl Shared {
    fn run<T>(&self, work: impl FnOnce(&Connection) -> Result<T, Failure>) -> Result<T, Failure> {
        let mut slot = lock(&self.connection);
        if self.abandoned.load(SeqCst) {
            return Err(Error::bug("the call ended before its statement began").into());
        }
        match &*slot {
            Some(connection) => work(connection),
            None => work(slot.insert(confine::open(&self.location, &self.limits, self.abandoned.clone())?)),
        }
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        self.0.abandoned.store(true, SeqCst);
    }
}
