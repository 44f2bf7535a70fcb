//! Time columns. Their values are *ticks*: microseconds since 1970 on the column's own clock, which for a column with
//! no zone is the wall clock. So the order of ticks is the order of the index, whatever the clocks did.

use std::error::Error;
use std::ops::Range;
use std::time::Duration;

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use tokio_postgres::types::{FromSql, Type};

use crate::read::{Column, Kind, unix_micros};

pub const SECOND: i64 = 1_000_000;
pub const DAY: i64 = 86_400 * SECOND;
/// The years 1 to 9999, which are the ticks that can be written as bounds.
pub const CALENDAR: Range<i64> = -62_135_596_800 * SECOND..253_402_300_800 * SECOND;

pub fn micros(duration: Duration) -> i64 {
    duration.as_micros().try_into().unwrap_or(i64::MAX)
}

/// The nearest tick that can be written as a bound.
pub fn in_calendar(tick: i64) -> i64 {
    tick.clamp(CALENDAR.start, CALENDAR.end - 1)
}

/// What a clock shows at a tick.
pub fn civil(tick: i64) -> DateTime {
    DateTime::constant(1970, 1, 1, 0, 0, 0, 0).saturating_add(SignedDuration::from_micros(in_calendar(tick)))
}

/// A `timestamp` or `timestamptz` in an answer.
pub struct Tick(pub i64);

impl FromSql<'_> for Tick {
    fn from_sql(_: &Type, wire: &[u8]) -> Result<Self, Box<dyn Error + Send + Sync>> {
        Ok(Self(unix_micros(wire.try_into()?)))
    }

    fn accepts(kind: &Type) -> bool {
        [Type::TIMESTAMP, Type::TIMESTAMPTZ].contains(kind)
    }
}

/// A column of times.
pub struct Clock {
    /// The column in SQL.
    pub column: String,
    /// The SQL type of its ticks.
    pub tick_type: &'static str,
    zone: TimeZone,
    is_date: bool,
}

impl Clock {
    /// `None` if the column's type is not a time.
    pub fn new(column: &Column, zone: &TimeZone) -> Option<Self> {
        let (tick_type, zone) = match column.kind {
            Kind::Timestamptz => ("timestamptz", TimeZone::UTC),
            Kind::Timestamp | Kind::Date => ("timestamp", zone.clone()),
            _ => return None,
        };
        Some(Self { column: column.sql(), tick_type, zone, is_date: column.kind == Kind::Date })
    }

    /// The column's value as a tick, in SQL.
    pub fn tick(&self) -> String {
        format!("{}::{}", self.column, self.tick_type)
    }

    /// The least and the greatest tick of a group of rows, in SQL that an index can answer.
    pub fn extremes(&self) -> String {
        format!("min({0})::{1}, max({0})::{1}", self.column, self.tick_type)
    }

    /// The session's zone is UTC, so one spelling serves both types.
    pub fn literal(&self, tick: i64) -> String {
        format!("'{}'::{}", civil(tick), self.tick_type)
    }

    /// The condition for `[from, to)`. A bound outside the calendar is left open.
    pub fn within(&self, from: Option<i64>, to: Option<i64>) -> String {
        let bound = |sign, tick: Option<i64>| {
            let tick = tick.filter(|tick| CALENDAR.contains(tick))?;
            Some(format!("{} {sign} {}", self.column, self.literal(tick)))
        };
        match (bound(">=", from), bound("<", to)) {
            (Some(from), Some(to)) => format!("({from} AND {to})"),
            (from, to) => from.or(to).unwrap_or_else(|| format!("{} IS NOT NULL", self.column)),
        }
    }

    /// The least tick that is stamped at or after an instant. Before the clocks go back, that is still to come.
    pub fn least_from(&self, instant: i64) -> i64 {
        let changes = self.zone.following(timestamp(instant)).map(|change| change.timestamp().as_microsecond());
        let soon = changes.take_while(|&change| change < instant.saturating_add(2 * DAY));
        let tick = soon.map(|change| self.shown(change)).fold(self.shown(instant), i64::min);
        in_calendar(if self.is_date { tick.saturating_sub(tick.rem_euclid(DAY)) } else { tick })
    }

    /// The greatest tick that is stamped up to an instant. After the clocks go back, that is in the past.
    pub fn greatest_until(&self, instant: i64) -> i64 {
        let changes = self.zone.preceding(timestamp(instant.saturating_add(1)));
        let changes = changes.map(|change| change.timestamp().as_microsecond());
        let lately = changes.take_while(|&change| change > instant.saturating_sub(2 * DAY));
        // Offsets are looked up by the second.
        lately.map(|change| self.shown(change - SECOND) + SECOND).fold(self.shown(instant), i64::max)
    }

    fn shown(&self, instant: i64) -> i64 {
        instant.saturating_add(i64::from(self.zone.to_offset(timestamp(instant)).seconds()) * SECOND)
    }
}

fn timestamp(instant: i64) -> Timestamp {
    Timestamp::from_microsecond(instant).unwrap_or(if instant < 0 { Timestamp::MIN } else { Timestamp::MAX })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn clock(kind: Kind, zone: &str) -> Clock {
        let column = Column { name: "at".into(), kind, type_name: String::new() };
        Clock::new(&column, &TimeZone::get(zone).unwrap()).unwrap()
    }

    fn instant(text: &str) -> i64 {
        text.parse::<Timestamp>().unwrap().as_microsecond()
    }

    #[test]
    fn a_repeated_hour_stays_open_until_its_second_passing() {
        let clock = clock(Kind::Timestamp, "America/New_York");
        let least = |text| civil(clock.least_from(instant(text))).to_string();
        assert_eq!(least("2026-11-01T00:30:00-04:00"), "2026-11-01T00:30:00");
        assert_eq!(least("2026-11-01T01:30:00-04:00"), "2026-11-01T01:00:00");
        assert_eq!(least("2026-11-01T01:30:00-05:00"), "2026-11-01T01:30:00");
        assert_eq!(least("2026-03-08T03:00:00-04:00"), "2026-03-08T03:00:00");
        let greatest = clock.greatest_until(instant("2026-11-01T01:30:00-05:00"));
        assert_eq!(civil(greatest).to_string(), "2026-11-01T02:00:00");
    }

    #[test]
    fn no_row_is_stamped_below_an_earlier_bound() {
        for zone in ["America/New_York", "Australia/Lord_Howe", "America/Havana", "Asia/Kolkata"] {
            let clock = clock(Kind::Timestamp, zone);
            let mut bound = i64::MIN;
            for at in (instant("2026-03-01T00:00:00Z")..instant("2026-11-03T00:00:00Z")).step_by(1_500_000_000) {
                assert!(clock.least_from(at) >= bound && clock.shown(at) >= clock.least_from(at), "{zone} {at}");
                bound = clock.least_from(at);
            }
        }
    }

    #[test]
    fn a_date_is_open_until_its_day_ends_in_the_zone() {
        let least = clock(Kind::Date, "Asia/Kolkata").least_from(instant("2026-04-01T19:00:00Z"));
        assert_eq!(civil(least).to_string(), "2026-04-02T00:00:00");
    }
}
