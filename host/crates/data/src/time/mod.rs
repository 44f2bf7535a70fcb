//! Times: what a text or a number stands for, or why that can't be told.

mod epoch;
mod instant;
mod spelled;

pub use instant::{Instant, WallClock};
use jiff::Timestamp;
use jiff::tz::{AmbiguousOffset, TimeZone};
use tailrace_model::{DateOrder, Error, Result, TimeUnit, printable};

/// Why a value is not a time, in words that follow the value.
pub type Why = &'static str;

const OUT_OF_RANGE: Why = "is outside the years 1 to 9999";

/// The settings that decide how a time is read.
#[derive(Clone, Debug, Default)]
pub struct TimeRules {
    zone: Option<TimeZone>,
    unit: Option<TimeUnit>,
    order: Option<DateOrder>,
}

impl TimeRules {
    /// Fails if the zone is unknown.
    pub fn new(zone: Option<&str>, unit: Option<TimeUnit>, order: Option<DateOrder>) -> Result<Self> {
        let find = |name| {
            TimeZone::get(name).map_err(|_| {
                Error::config(format!("`{}` is not a time zone", printable(name)))
                    .remedy("Give an IANA name, such as `timezone = \"America/New_York\"`.")
            })
        };
        Ok(Self { zone: zone.map(find).transpose()?, unit, order })
    }

    /// Reads a time in any accepted spelling.
    pub fn parse(&self, text: &str) -> Result<Instant, Why> {
        if let Some(wall) = WallClock::from_rfc3339(text.as_bytes()) {
            return self.resolve(wall);
        }
        let text = text.trim();
        if !epoch::is_number(text) {
            return self.resolve(spelled::parse(text, self.order)?);
        }
        epoch::parse(text, self.unit).or_else(|why| match (self.unit, spelled::compact(text)) {
            (None, Some(wall)) => self.resolve(wall),
            _ => Err(why),
        })
    }

    /// The instant at which a clock, in the source's zone if it names none, showed this time.
    #[inline]
    pub fn resolve(&self, wall: WallClock) -> Result<Instant, Why> {
        let offset = match (wall.offset, &self.zone) {
            (Some(offset), _) => offset,
            (None, None) => 0,
            (None, Some(zone)) => match zone.to_ambiguous_timestamp(wall.time).offset() {
                AmbiguousOffset::Unambiguous { offset } => offset.seconds(),
                AmbiguousOffset::Gap { .. } => {
                    return Err("never occurred in the source's `timezone`, as the clocks went forward");
                }
                AmbiguousOffset::Fold { .. } => {
                    return Err("occurred twice in the source's `timezone`, as the clocks went back; add its offset");
                }
            },
        };
        wall.at_offset(offset).ok_or(OUT_OF_RANGE)
    }
}

/// Reads one time by the rules for a time column. Text with no zone is read in `timezone`, or else in UTC.
pub fn parse_time(text: &str, timezone: Option<&str>) -> Result<Timestamp> {
    let instant = TimeRules::new(timezone, None, None)?.parse(text);
    instant.and_then(|instant| instant.timestamp().ok_or(OUT_OF_RANGE)).map_err(|why| {
        // What follows the semicolon names settings that apply only to a source's rows.
        let cause = why.split(';').next().unwrap_or(why);
        Error::config(format!("`{}` {cause}", printable(text)))
            .remedy("Write it like `2026-04-01` or `2026-04-01T09:30:00Z`.")
    })
}
