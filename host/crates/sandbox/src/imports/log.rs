//! The `log` import: a connector's lines, blanked and rationed.

use std::sync::Mutex;

use tailrace_model::Level;

use super::Host;
use crate::bindings::log;
use crate::limits::Exceeded;
use crate::redact::Redactor;
use crate::{Log, lock};

/// What a line costs besides its text, so that empty ones are rationed too.
const LINE_COST: u64 = 32;

/// One open connection's log. It outlasts a trap, so that a new instance gets no new allowance.
pub struct Logger {
    log: Log,
    limit: u64,
    redactor: Redactor,
    /// The bytes left, or `None` once lines are being dropped.
    left: Mutex<Option<u64>>,
}

impl Logger {
    pub fn new(log: Log, limit: u64, redactor: Redactor) -> Self {
        Self { log, limit, redactor, left: Mutex::new(Some(limit)) }
    }

    fn write(&self, level: Level, message: &str) {
        let mut left = lock(&self.left);
        let Some(allowance) = *left else { return };
        let line = self.redactor.line(message);
        *left = allowance.checked_sub(line.len() as u64 + LINE_COST);
        match *left {
            Some(_) => (self.log)(level, &line),
            None => {
                (self.log)(Level::Warn, &format!("{}; its further lines are dropped", Exceeded::LogSize(self.limit)))
            }
        }
    }
}

impl Host {
    pub(super) fn log(&self, level: Level, message: &str) {
        if let Some(access) = &self.access {
            access.logger.write(level, message);
        }
    }
}

impl log::Host for Host {
    async fn write(&mut self, level: log::Level, message: String) -> wasmtime::Result<()> {
        let level = match level {
            log::Level::Debug => Level::Debug,
            log::Level::Info => Level::Info,
            log::Level::Warn => Level::Warn,
        };
        self.log(level, &message);
        Ok(())
    }
}
