//! Instants and wall-clock times over the years 1 to 9999, and their RFC 3339 text.

use std::ops::RangeInclusive;

use jiff::civil::DateTime;
use jiff::{SignedDuration, Timestamp};

const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);
const SECONDS: RangeInclusive<i64> = -62_135_596_800..=253_402_300_799;
const NANOS: i128 = 1_000_000_000;

/// A point in time. Unlike [`Timestamp`] it reaches 9999-12-31, which tables use to mean "never".
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub struct Instant {
    seconds: i64,
    nanos: u32,
}

impl Instant {
    /// From nanoseconds since 1970, if in range.
    pub fn from_nanos(nanos: i128) -> Option<Self> {
        let seconds = i64::try_from(nanos.div_euclid(NANOS)).ok().filter(|seconds| SECONDS.contains(seconds))?;
        Some(Self { seconds, nanos: nanos.rem_euclid(NANOS) as u32 })
    }

    /// From a text that is a whole RFC 3339 instant with its zone.
    pub fn from_rfc3339(text: &[u8]) -> Option<Self> {
        let wall = WallClock::from_rfc3339(text)?;
        wall.at_offset(wall.offset?)
    }

    /// Microseconds since 1970, cut to a whole millisecond, and the nanoseconds that were cut.
    #[inline]
    pub fn cut_to_millis(self) -> (i64, i64) {
        (self.seconds * 1_000_000 + i64::from(self.nanos / 1_000_000 * 1000), i64::from(self.nanos % 1_000_000))
    }

    /// The same instant, if [`Timestamp`] reaches it.
    pub fn timestamp(self) -> Option<Timestamp> {
        Timestamp::new(self.seconds, self.nanos as i32).ok()
    }

    /// What a clock in UTC shows.
    pub fn civil(self) -> DateTime {
        EPOCH.saturating_add(SignedDuration::new(self.seconds, self.nanos as i32))
    }

    /// `YYYY-MM-DD HH:MM:SS.fff` in UTC.
    pub fn wall_clock(self) -> [u8; 23] {
        let time = self.civil();
        let mut text = *b"0000-00-00 00:00:00.000";
        let parts = [
            (4, time.year()),
            (7, time.month().into()),
            (10, time.day().into()),
            (13, time.hour().into()),
            (16, time.minute().into()),
            (19, time.second().into()),
            (23, time.millisecond()),
        ];
        for (mut end, mut number) in parts {
            while number > 0 {
                end -= 1;
                text[end] = b'0' + (number % 10) as u8;
                number /= 10;
            }
        }
        text
    }
}

/// What a clock showed, and how many seconds it was ahead of UTC if that is known.
#[derive(Clone, Copy, Debug)]
pub struct WallClock {
    pub time: DateTime,
    pub offset: Option<i32>,
}

impl WallClock {
    /// From a year, month and day, and an hour, minute and second, if there is such a time.
    #[inline]
    pub fn new(date: [u32; 3], clock: [u32; 3], nanos: u32, offset: Option<i32>) -> Option<Self> {
        // A leap second has no wall-clock form in a warehouse.
        let (second, nanos) = if clock[2] == 60 { (59, 999_999_999) } else { (clock[2], nanos) };
        let small = |number: u32| i8::try_from(number).ok();
        let (year, month, day) = (date[0].try_into().ok()?, small(date[1])?, small(date[2])?);
        let time = DateTime::new(year, month, day, small(clock[0])?, small(clock[1])?, small(second)?, nanos as i32);
        Some(Self { time: time.ok()?, offset })
    }

    /// From RFC 3339 with `T` or a space. The zone may be missing.
    #[inline]
    pub fn from_rfc3339(text: &[u8]) -> Option<Self> {
        let (head, mut rest) = text.split_first_chunk::<19>()?;
        if !matches!([head[4], head[7], head[10], head[13], head[16]], [b'-', b'-', b'T' | b't' | b' ', b':', b':']) {
            return None;
        }
        let pair = |at: usize| two_digits(head[at], head[at + 1]);
        let date = [pair(0)? * 100 + pair(2)?, pair(5)?, pair(8)?];
        let clock = [pair(11)?, pair(14)?, pair(17)?];
        let mut nanos = 0;
        if let [b'.', fraction @ ..] = rest
            && fraction.first().is_some_and(u8::is_ascii_digit)
        {
            (nanos, rest) = fraction_nanos(fraction);
        }
        let offset = match *rest {
            [] => None,
            [b'Z' | b'z'] => Some(0),
            [sign @ (b'+' | b'-'), a, b, b':', c, d] => Some(offset(sign, two_digits(a, b)?, two_digits(c, d)?)?),
            _ => return None,
        };
        Self::new(date, clock, nanos, offset)
    }

    /// The instant, given the clock's offset, if in range.
    #[inline]
    pub fn at_offset(self, offset: i32) -> Option<Instant> {
        let days = self.time.date().duration_since(EPOCH.date()).as_secs();
        let clock = i64::from(self.time.hour()) * 3600 + i64::from(self.time.minute()) * 60;
        let seconds = days + clock + i64::from(self.time.second()) - i64::from(offset);
        SECONDS.contains(&seconds).then(|| Instant { seconds, nanos: self.time.subsec_nanosecond() as u32 })
    }
}

#[inline]
fn two_digits(tens: u8, ones: u8) -> Option<u32> {
    (tens.is_ascii_digit() && ones.is_ascii_digit()).then(|| u32::from(tens - b'0') * 10 + u32::from(ones - b'0'))
}

/// The seconds in a zone offset, if it is one.
pub fn offset(sign: u8, hours: u32, minutes: u32) -> Option<i32> {
    (hours < 24 && minutes < 60).then(|| (hours * 3600 + minutes * 60) as i32 * if sign == b'-' { -1 } else { 1 })
}

/// The billionths that the digits after a decimal point stand for, and the text after those digits.
#[inline]
pub fn fraction_nanos(mut text: &[u8]) -> (u32, &[u8]) {
    let (mut nanos, mut scale) = (0, 1_000_000_000);
    while let [digit @ b'0'..=b'9', rest @ ..] = text {
        scale /= 10;
        nanos += u32::from(digit - b'0') * scale;
        text = rest;
    }
    (nanos, text)
}
