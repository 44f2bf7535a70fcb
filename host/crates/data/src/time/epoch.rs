//! Times given as a number since 1970.

use std::ops::Range;

use tailrace_model::TimeUnit;

use super::instant::fraction_nanos;
use super::{Instant, OUT_OF_RANGE, Why};

const SECOND: i128 = 1_000_000_000;
/// The years 1990 to 2099, in nanoseconds. Their ends are less than 1,000 times apart, so at most one unit fits.
const PLAUSIBLE: Range<i128> = 631_152_000 * SECOND..4_102_444_800 * SECOND;
/// The day numbers that spreadsheets give to about the same years.
const SERIAL_DAYS: Range<i128> = 32_874..73_051;

/// Whether text is a decimal number, with or without an exponent.
pub fn is_number(text: &str) -> bool {
    text.ends_with(|c: char| c.is_ascii_digit()) && text.parse::<f64>().is_ok()
}

/// Reads a number exactly, in the unit given or else in the only plausible one.
pub fn parse(text: &str, unit: Option<TimeUnit>) -> Result<Instant, Why> {
    if text.contains(['e', 'E']) {
        return Err("is in scientific notation and may have lost digits; export it in full");
    }
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let whole = i128::from(whole.parse::<i64>().map_err(|_| OUT_OF_RANGE)?);
    let fraction = i128::from(fraction_nanos(fraction.as_bytes()).0) * if text.starts_with('-') { -1 } else { 1 };
    let nanos = |unit: i128| whole * unit + (fraction * unit).div_euclid(SECOND);
    let nanos = match unit {
        Some(TimeUnit::Seconds) => nanos(SECOND),
        Some(TimeUnit::Milliseconds) => nanos(1_000_000),
        Some(TimeUnit::Microseconds) => nanos(1000),
        None if SERIAL_DAYS.contains(&whole) => {
            return Err("looks like a spreadsheet's day number; format the column as a date, or set `time_unit`");
        }
        None => [SECOND, 1_000_000, 1000, 1]
            .into_iter()
            .map(nanos)
            .find(|nanos| PLAUSIBLE.contains(nanos))
            .ok_or("is not a plausible time in any unit; set `time_unit` to \"s\", \"ms\" or \"us\"")?,
    };
    Instant::from_nanos(nanos).ok_or(OUT_OF_RANGE)
}
