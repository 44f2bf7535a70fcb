//! A run's log, which goes to `tracing` at once and to the store in batches.

use std::sync::{Arc, Mutex, PoisonError};

use jiff::Timestamp;
use tailrace_model::{Level, LogLine, RunId, printable};

#[derive(Clone)]
pub(crate) struct RunLog(Arc<Shared>);

struct Shared {
    pipeline: String,
    run: RunId,
    clock: Arc<dyn Fn() -> Timestamp + Send + Sync>,
    unstored: Mutex<Vec<LogLine>>,
}

impl RunLog {
    pub fn new(pipeline: &str, run: RunId, clock: Arc<dyn Fn() -> Timestamp + Send + Sync>) -> Self {
        Self(Arc::new(Shared { pipeline: pipeline.into(), run, clock, unstored: Mutex::default() }))
    }

    pub fn write(&self, level: Level, message: &str) {
        trace(level, Some((&self.0.pipeline, self.0.run)), message);
        let line = LogLine { at: (self.0.clock)(), level, message: message.into() };
        self.0.unstored.lock().unwrap_or_else(PoisonError::into_inner).push(line);
    }

    pub fn info(&self, message: impl AsRef<str>) {
        self.write(Level::Info, message.as_ref());
    }

    pub fn warn(&self, message: impl AsRef<str>) {
        self.write(Level::Warn, message.as_ref());
    }

    /// The lines written since the last call.
    pub fn take(&self) -> Vec<LogLine> {
        std::mem::take(&mut self.0.unstored.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

pub(crate) fn trace(level: Level, origin: Option<(&str, RunId)>, message: &str) {
    let (pipeline, run) = origin.map(|(pipeline, run)| (pipeline, run.0)).unzip();
    let message = printable(message);
    match level {
        Level::Debug => tracing::debug!(pipeline, run, "{message}"),
        Level::Info => tracing::info!(pipeline, run, "{message}"),
        Level::Warn => tracing::warn!(pipeline, run, "{message}"),
        Level::Error => tracing::error!(pipeline, run, "{message}"),
    }
}
