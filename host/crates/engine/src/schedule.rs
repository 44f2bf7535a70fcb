//! When a pipeline is due, and how long a failed one waits. These are pure functions of the stored standing.

use std::time::Duration;

use croner::Cron;
use croner::parser::{CronParser, FixedTimeRule, Seconds, Year};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use tailrace_model::{Error, ErrorKind, Result, Standing};

const MINUTE: Duration = Duration::from_secs(60);
const HOUR: Duration = Duration::from_secs(3600);
const DAY: Duration = Duration::from_secs(86_400);

/// When a pipeline's triggers fall.
#[derive(Clone, Debug, PartialEq)]
pub enum Schedule {
    /// At this interval, from the pipeline's creation.
    Every(Duration),
    /// At wall-clock times. A fixed time that a clock change skips fires as the change ends, and one that it repeats
    /// fires the first time only.
    Cron(Box<Cron>, TimeZone),
}

impl Default for Schedule {
    fn default() -> Self {
        Self::Every(HOUR)
    }
}

impl Schedule {
    /// An interval of a minute or more.
    pub fn every(interval: Duration) -> Result<Self> {
        match interval {
            _ if interval < MINUTE => Err(Error::config("must be at least a minute")),
            _ if interval > 366 * DAY => Err(Error::config("must be at most 366 days")),
            _ => Ok(Self::Every(interval)),
        }
    }

    /// Daily, at a time such as `02:00`.
    pub fn daily(at: &str, zone: TimeZone) -> Result<Self> {
        let time =
            ["%H:%M", "%H:%M:00", "%I:%M %p"].iter().find_map(|form| jiff::civil::Time::strptime(form, at.trim()).ok());
        let time =
            time.ok_or_else(|| Error::config(format!("{at:?} is no time of day")).remedy("Write it like \"02:00\"."))?;
        Self::cron(&format!("{} {} * * *", time.minute(), time.hour()), zone)
    }

    /// A cron pattern of five fields.
    pub fn cron(pattern: &str, zone: TimeZone) -> Result<Self> {
        let parser = CronParser::builder().seconds(Seconds::Disallowed).year(Year::Disallowed);
        let cron = parser.fixed_time_rule(FixedTimeRule::NoWildcard).build().parse(pattern).map_err(|error| {
            Error::config(format!("{pattern:?} is no cron pattern: {error}"))
                .remedy("Give five fields, for minute, hour, day, month and weekday, such as \"15 */6 * * MON-FRI\".")
        })?;
        let schedule = Self::Cron(cron.into(), zone);
        let fires = schedule.next_after(Timestamp::UNIX_EPOCH, Timestamp::UNIX_EPOCH).is_some();
        if fires { Ok(schedule) } else { Err(Error::config(format!("{pattern:?} names no day that exists"))) }
    }

    /// The first trigger after `time`, for a pipeline created at `created`.
    pub fn next_after(&self, created: Timestamp, time: Timestamp) -> Option<Timestamp> {
        match self {
            Self::Every(interval) => {
                let interval = interval.as_nanos() as i128;
                let count = time.duration_since(created).as_nanos().div_euclid(interval) + 1;
                Timestamp::from_nanosecond(created.as_nanosecond() + count * interval).ok()
            }
            Self::Cron(cron, zone) => {
                let whole_second = Timestamp::from_second(time.as_second()).ok()?;
                Some(cron.find_next_occurrence(&whole_second.to_zoned_datetime(zone.clone()), false).ok()?.timestamp())
            }
        }
    }

    /// How many triggers fall within 24 hours of one.
    pub fn triggers_a_day(&self, now: Timestamp) -> usize {
        let first = self.next_after(now, now);
        let triggers = std::iter::successors(first, |&last| self.next_after(now, last));
        triggers.take_while(|&trigger| first.is_some_and(|first| trigger < later(first, DAY))).count()
    }

    /// The first trigger that no sync has served.
    pub fn unserved(&self, standing: &Standing, now: Timestamp) -> Option<Timestamp> {
        match standing.synced_at {
            None => Some(standing.created_at.min(now)),
            // The clock was set back, and waiting for it to catch up would leave a gap.
            Some(synced) if synced > later(now, HOUR) => Some(now),
            Some(synced) => self.next_after(standing.created_at, synced),
        }
    }

    /// When the pipeline should next run, if it should. One run serves every trigger that has been missed.
    pub fn due(&self, standing: &Standing, now: Timestamp) -> Option<Timestamp> {
        let Some(failure) = &standing.failure else {
            let due = if standing.active_backfill().is_some() { Some(now) } else { self.unserved(standing, now) };
            return due.filter(|_| standing.is_live());
        };
        // A service that is struggling gets its rest; other faults keep to the schedule, as some rows may still flow.
        let trigger =
            self.next_after(standing.created_at, failure.at.min(now)).filter(|_| failure.error.kind.needs_person());
        let retry = failure.retry_at.map(|at| at.min(later(now, DAY)));
        trigger.into_iter().chain(retry).min().filter(|_| standing.is_live())
    }
}

impl std::fmt::Display for Schedule {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Every(interval) => {
                write!(f, "every {:#}", SignedDuration::from_secs(interval.as_secs().cast_signed()))
            }
            Self::Cron(cron, zone) => write!(f, "{} in {}", cron.as_str(), zone.iana_name().unwrap_or("UTC")),
        }
    }
}

/// How long to wait after the `count`th failure in a row, or `None` if trying sooner than the next trigger is no use.
/// The wait doubles up to a limit. `luck` takes off up to half, so that pipelines that failed together come back apart.
pub fn backoff(error: &Error, count: u32, luck: u64) -> Option<Duration> {
    let (first, longest) = match error.kind {
        ErrorKind::Retry => (Duration::from_secs(10), 15 * MINUTE),
        ErrorKind::Quota => (10 * MINUTE, 2 * HOUR),
        ErrorKind::Credentials | ErrorKind::Permission | ErrorKind::Config | ErrorKind::System => (MINUTE, 15 * MINUTE),
        ErrorKind::Bug => (MINUTE, HOUR),
        ErrorKind::Data | ErrorKind::Held => return None,
    };
    let wait = (first * (1 << count.saturating_sub(1).min(16))).min(longest);
    Some((wait - wait / 2000 * (luck % 1000) as u32).max(error.retry_after.unwrap_or_default().min(DAY)))
}

/// A time and then some, short of the end of time.
pub(crate) fn later(time: Timestamp, by: Duration) -> Timestamp {
    time.checked_add(by).unwrap_or(Timestamp::MAX)
}

#[cfg(test)]
mod tests {
    use tailrace_model::Failure;

    use super::*;

    fn triggers(schedule: &Schedule, after: &str, count: usize) -> Vec<String> {
        let start = after.parse().unwrap();
        let all = std::iter::successors(Some(start), |&last| schedule.next_after(start, last));
        all.skip(1).take(count).map(|time| time.strftime("%d %H:%M").to_string()).collect()
    }

    #[test]
    fn a_daily_time_fires_once_on_days_that_skip_or_repeat_it() {
        let daily = |at, zone| Schedule::daily(at, TimeZone::get(zone).unwrap()).unwrap();
        let (skipped, repeated) = (daily("02:30", "America/New_York"), daily("1:30 am", "America/New_York"));
        assert_eq!(triggers(&skipped, "2026-03-07T00:00Z", 3), ["07 07:30", "08 07:00", "09 06:30"]);
        assert_eq!(triggers(&repeated, "2026-10-31T00:00Z", 3), ["31 05:30", "01 05:30", "02 06:30"]);
        let half_hour = daily("01:45", "Australia/Lord_Howe");
        assert_eq!(triggers(&half_hour, "2026-04-03T00:00Z", 3), ["03 14:45", "04 14:45", "05 15:15"]);
        // A run that starts late, in the repeated hour, must not meet the same day's trigger again.
        assert_eq!(triggers(&repeated, "2026-11-01T06:10Z", 1), ["02 06:30"]);
    }

    #[test]
    fn an_hourly_pattern_fires_in_both_of_two_repeated_hours() {
        let hourly = Schedule::cron("0 * * * *", TimeZone::get("America/New_York").unwrap()).unwrap();
        assert_eq!(triggers(&hourly, "2026-11-01T04:30Z", 3), ["01 05:00", "01 06:00", "01 07:00"]);
    }

    #[test]
    fn an_interval_counts_from_creation_however_late_the_runs() {
        let mut standing = Standing::new("2026-01-01T00:07:00Z".parse().unwrap());
        let now: Timestamp = "2026-01-01T05:30:00Z".parse().unwrap();
        assert_eq!(Schedule::default().due(&standing, now), Some(standing.created_at));
        standing.synced_at = Some(now);
        assert_eq!(Schedule::default().due(&standing, now).unwrap().to_string(), "2026-01-01T06:07:00Z");
        assert_eq!(Schedule::default().due(&standing, standing.created_at), Some(standing.created_at));
    }

    #[test]
    fn a_quota_is_waited_out_while_other_faults_keep_to_the_schedule() {
        let (now, minutely) = (Timestamp::UNIX_EPOCH, Schedule::Every(MINUTE));
        let due = |kind| {
            let error = Error::new(kind, "");
            let retry_at = backoff(&error, 3, 0).map(|wait| now + wait);
            let standing =
                Standing { failure: Some(Failure { count: 3, at: now, error, retry_at }), ..Standing::new(now) };
            minutely.due(&standing, now).unwrap().as_second()
        };
        assert_eq!(
            [ErrorKind::Quota, ErrorKind::Retry, ErrorKind::Permission, ErrorKind::Held].map(due),
            [2400, 40, 60, 60]
        );
    }

    #[test]
    fn waits_double_up_to_a_limit_with_jitter_and_honour_the_service() {
        let error = Error::new(ErrorKind::Retry, "");
        let seconds = |error, count, luck| backoff(error, count, luck).unwrap().as_secs();
        assert_eq!([1, 2, 7, 8, u32::MAX].map(|count| seconds(&error, count, 0)), [10, 20, 640, 900, 900]);
        assert_eq!([500, 999].map(|luck| seconds(&error, 8, luck)), [675, 450]);
        assert_eq!(seconds(&Error { retry_after: Some(HOUR), ..error.clone() }, 1, 0), 3600);
    }
}
