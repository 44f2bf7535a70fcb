//! Sizes, durations and time zones, as people write them.

use std::time::Duration;

use jiff::tz::TimeZone;
use jiff::{Span, SpanRelativeTo};
use serde_json::Value;
use tailrace_model::{Error, Result, nearest};

use super::section::text;

/// A number of bytes, or text such as `256MiB`.
pub fn size(value: Value) -> Result<u64> {
    let written = if value.is_number() { value.to_string() } else { text(value)? };
    let (digits, unit) = written.split_at(written.find(|c: char| !c.is_ascii_digit()).unwrap_or(written.len()));
    let scale = match unit.trim().to_ascii_lowercase().as_str() {
        "" | "b" => 1,
        "kb" => 1_000,
        "mb" => 1_000_000,
        "gb" => 1_000_000_000,
        "kib" => 1 << 10,
        "mib" => 1 << 20,
        "gib" => 1 << 30,
        _ => 0,
    };
    let bytes = digits.parse::<u64>().ok().and_then(|number| number.checked_mul(scale)).filter(|&bytes| bytes > 0);
    bytes.ok_or_else(|| Error::config(format!("{written:?} is no size")).remedy("Write it like \"256MiB\" or \"1GB\"."))
}

/// Text such as `90s`, `1h 30m` or `7d`. A day is 24 hours.
pub fn duration(written: &str) -> Result<Duration> {
    let span = written.trim().parse::<Span>().ok();
    let duration = span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()).ok());
    duration.and_then(|duration| Duration::try_from(duration).ok()).ok_or_else(|| {
        Error::config(format!("{written:?} is no duration")).remedy("Write it like \"30s\", \"15m\", \"1h\" or \"7d\".")
    })
}

/// A duration that is more than nothing.
pub fn period(written: &str) -> Result<Duration> {
    Some(duration(written)?).filter(|period| !period.is_zero()).ok_or_else(|| Error::config("must be more than zero"))
}

/// An IANA time zone.
pub fn timezone(name: &str) -> Result<TimeZone> {
    TimeZone::get(name.trim()).map_err(|_| {
        let names: Vec<String> = jiff::tz::db().available().map(|name| name.to_string()).collect();
        let example = nearest(name, names.iter().map(String::as_str)).unwrap_or("America/New_York");
        Error::config(format!("{name:?} is no time zone")).remedy(format!("Use an IANA name, such as {example}."))
    })
}
