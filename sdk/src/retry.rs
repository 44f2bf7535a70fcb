//! Short waits inside one call. Longer ones are the host's: return the error, and it schedules another try.

use crate::__bindings::tailrace::connector::sleep::sleep;
use crate::{Error, ErrorKind, Result, log};

const FIRST_PAUSE_MS: u64 = 100;
const LONGEST_PAUSE_MS: u64 = 5_000;
const RETRIES: u32 = 5;

/// Pauses that double from a tenth of a second to five seconds.
#[derive(Debug, Default)]
pub struct Backoff {
    pauses: u32,
    waited_ms: u64,
}

impl Backoff {
    /// Sleeps for the next pause, as between two polls.
    pub fn pause(&mut self) {
        self.pause_at_least(0);
    }

    /// The sum of the pauses so far.
    pub fn waited_ms(&self) -> u64 {
        self.waited_ms
    }

    /// Pauses if `error` is worth another try here and now, and otherwise returns it.
    pub fn after(&mut self, error: Error) -> Result<()> {
        let asked = error.retry_after_ms.unwrap_or(0);
        if error.kind != ErrorKind::Retry || self.pauses >= RETRIES || asked > LONGEST_PAUSE_MS {
            return Err(error);
        }
        log::info(format!("trying again: {}", error.message));
        self.pause_at_least(asked);
        Ok(())
    }

    fn pause_at_least(&mut self, least: u64) {
        let pause = (FIRST_PAUSE_MS << self.pauses.min(16)).min(LONGEST_PAUSE_MS).max(least);
        self.pauses += 1;
        self.waited_ms += pause;
        sleep(pause);
    }
}

/// Runs `work` again after a retry error, for about three seconds. It must be safe to do twice.
pub fn retry<T>(mut work: impl FnMut() -> Result<T>) -> Result<T> {
    let mut backoff = Backoff::default();
    loop {
        match work() {
            Ok(value) => return Ok(value),
            Err(error) => backoff.after(error)?,
        }
    }
}
