//! Brief retries of passing faults. The host schedules the longer ones.

use std::time::{Duration, Instant};

use object_store::RetryConfig;
use tailrace_model::{Error, ErrorKind};

const PAUSES: [Duration; 3] = [Duration::from_millis(100), Duration::from_millis(500), Duration::from_secs(2)];
/// No try begins later than this after the first failure.
const PATIENCE: Duration = Duration::from_secs(5);

/// The library's retries count from a download's start, so a long one would have none left.
pub fn none_in_library() -> RetryConfig {
    RetryConfig { max_retries: 0, ..RetryConfig::default() }
}

/// One run of failures with no progress between them.
#[derive(Default)]
pub struct Retries {
    used: usize,
    since: Option<Instant>,
}

impl Retries {
    /// Waits and returns true, if another try is worth making.
    pub async fn wait(&mut self, error: &Error) -> bool {
        let Some(pause) = self.pause(error, Instant::now()) else { return false };
        tokio::time::sleep(pause).await;
        true
    }

    fn pause(&mut self, error: &Error, now: Instant) -> Option<Duration> {
        let pause = error.retry_after.unwrap_or_default().max(*PAUSES.get(self.used)?);
        let left = PATIENCE.saturating_sub(now - *self.since.get_or_insert(now));
        self.used += 1;
        (error.kind == ErrorKind::Retry && pause <= left).then_some(pause)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_passing_faults_are_retried_and_only_briefly() {
        let (busy, now) = (Error::new(ErrorKind::Retry, "busy"), Instant::now());
        let mut retries = Retries::default();
        assert_eq!(std::iter::from_fn(|| retries.pause(&busy, now)).collect::<Vec<_>>(), PAUSES);
        assert_eq!(Retries::default().pause(&Error::config("wrong"), now), None);

        let mut retries = Retries::default();
        assert!(retries.pause(&busy, now).is_some());
        assert_eq!(retries.pause(&busy, now + PATIENCE), None);
    }
}
