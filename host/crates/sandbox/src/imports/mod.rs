//! The host's side of an instance: its state, with one module for each interface that a connector imports.

mod http;
mod log;
mod output;
mod rows;
mod sqlite;

use std::sync::Arc;
use std::time::Duration;

use tailrace_model::{Error, ErrorKind, Level, Limits, Result};
use wasmtime::component::ResourceTable;
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

pub use self::http::Exchange;
pub use self::log::Logger;
use self::output::Output;
use self::rows::Loan;
pub use self::rows::{HeldChunk, LentRows};
use crate::bindings::{sleep, types};
use crate::egress::Egress;
use crate::grant::Granted;
use crate::limits::{Budget, Exceeded, MAX_HANDLES, MAX_REQUESTS, MemoryLimiter};
use crate::redact::Redactor;
use crate::runtime::Runtime;
use crate::sqlite::Database;

/// What crosses the boundary: a trap on the outside, and an error that the caller can handle on the inside.
pub type Reply<T> = wasmtime::Result<Result<T, types::Error>>;

/// What an open connection gives its instances.
#[derive(Clone)]
pub struct Access {
    pub granted: Arc<Granted>,
    pub logger: Arc<Logger>,
}

pub struct Host {
    pub memory: MemoryLimiter,
    limits: Limits,
    access: Option<Access>,
    egress: Arc<Egress>,
    database: Option<Database>,
    wasi: WasiCtx,
    output: Output,
    handles: ResourceTable,
    held_bytes: Budget,
    requests: Budget,
    loan: Loan,
    /// The last error that the connector was given in this call.
    last_error: Option<Error>,
}

impl Host {
    pub fn new(runtime: &Runtime, access: Option<Access>) -> Self {
        let (limits, output) = (runtime.limits.clone(), Output::default());
        let mut wasi = WasiCtx::builder();
        wasi.stdout(output.clone()).stderr(output.clone()).max_random_size(1 << 20);
        wasi.allow_tcp(false).allow_udp(false).allow_ip_name_lookup(false);
        let mut handles = ResourceTable::new();
        handles.set_max_capacity(MAX_HANDLES);
        let location = access.as_ref().and_then(|access| access.granted.sqlite.clone());
        Self {
            memory: MemoryLimiter::new(limits.memory),
            egress: runtime.egress.clone(),
            database: location.map(|location| Database::new(location, limits.clone())),
            wasi: wasi.build(),
            held_bytes: Budget::new(limits.memory, Exceeded::Chunks(limits.memory)),
            requests: Budget::new(MAX_REQUESTS, Exceeded::Requests),
            loan: Loan::default(),
            last_error: None,
            limits,
            access,
            output,
            handles,
        }
    }

    pub fn has_access(&self) -> bool {
        self.access.is_some()
    }

    pub fn redactor(&self) -> Redactor {
        self.access.as_ref().map(|access| access.granted.redactor.clone()).unwrap_or_default()
    }

    /// Tidies up after a call that returned.
    pub async fn end_call(&mut self) -> Result<()> {
        self.loan.end();
        for line in self.output.take().lines().filter(|line| !line.is_empty()) {
            self.log(Level::Debug, line);
        }
        match &self.database {
            Some(database) => database.roll_back().await,
            None => Ok(()),
        }
    }

    /// Releases the database after a trap, so that the next instance doesn't find it locked.
    pub async fn shut_down(&mut self) {
        if let Some(database) = self.database.take() {
            database.close().await;
        }
    }

    /// What the connector printed in the call that trapped.
    pub fn last_words(&self) -> Option<String> {
        self.output.last_words()
    }

    /// The outcome of a call that returned `reply`.
    pub fn verdict<T>(&mut self, reply: Result<T, types::Error>) -> Result<T> {
        let given = self.last_error.take();
        // Whatever the connector made of it, a read that failed is the cause, and was not delivered.
        if let Some(failure) = self.loan.take_failure() {
            return Err(failure);
        }
        reply.map_err(|error| {
            let mut error = Error::from(error);
            // The WIT has no such kind, so it is restored where the connector passed the error on.
            if given.is_some_and(|given| given.kind == ErrorKind::System && error.message.contains(&given.message)) {
                error.kind = ErrorKind::System;
            }
            self.redactor().error(error)
        })
    }

    fn granted(&self) -> Result<Arc<Granted>> {
        let refusal = || Error::new(ErrorKind::Permission, "`describe` and `configure` have access to nothing");
        self.access.as_ref().map(|access| access.granted.clone()).ok_or_else(refusal)
    }

    /// Hands an import's outcome to the connector.
    fn reply<T>(&mut self, outcome: Result<T>) -> Reply<T> {
        Ok(outcome.map_err(|error| {
            let error = self.redactor().error(error);
            self.last_error = Some(error.clone());
            error.into()
        }))
    }
}

impl WasiView for Host {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.handles }
    }
}

impl types::Host for Host {}

impl sleep::Host for Host {
    async fn sleep(&mut self, milliseconds: u64) -> wasmtime::Result<()> {
        tokio::time::sleep(Duration::from_millis(milliseconds)).await;
        Ok(())
    }
}
