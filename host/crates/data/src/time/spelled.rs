//! Dates and times as people and spreadsheets spell them.

use tailrace_model::DateOrder;

use super::instant::{fraction_nanos, offset};
use super::{WallClock, Why};

const UNKNOWN: Why = "is not a time in a known form, such as 2026-04-01T09:30:00Z";
const NO_SUCH_TIME: Why = "is not a date and time that exists";
const MONTHS: &str = "january february march april may june july august september october november december";
const WEEKDAYS: &str = "monday tuesday wednesday thursday friday saturday sunday";
/// No spelling is longer.
const LONGEST: usize = 100;

/// Reads a date, then perhaps a clock time and a zone.
pub fn parse(text: &str, order: Option<DateOrder>) -> Result<WallClock, Why> {
    if text.len() > LONGEST {
        return Err(UNKNOWN);
    }
    let text = text.to_ascii_lowercase().replace(['\u{a0}', '\u{202f}'], " ").replace('\u{2212}', "-");
    let mut text = Text(text.as_bytes());
    let mut date = text.date().ok_or(UNKNOWN)?;
    let (clock, nanos) = text.clock().ok_or(UNKNOWN)?;
    let offset = text.zone()?;
    let read = |date| WallClock::new(date, clock, nanos, offset);
    let Some((first, second)) = date.unordered.take() else { return read(date.known).ok_or(NO_SUCH_TIME) };
    let year = date.known[0];
    match (order, read([year, second, first]), read([year, first, second])) {
        (_, None, None) => Err(NO_SUCH_TIME),
        (Some(DateOrder::Dmy), wall, _) | (Some(DateOrder::Mdy), _, wall) => {
            wall.ok_or("is not a date in the order that `date_order` gives")
        }
        (None, ..) if date.short_year => Err("has a two-digit year; set `date_order` to \"dmy\" or \"mdy\""),
        (None, Some(_), Some(_)) if first != second => {
            Err("could have the day or the month first; set `date_order` to \"dmy\" or \"mdy\"")
        }
        (None, Some(wall), _) | (None, _, Some(wall)) => Ok(wall),
    }
}

/// Reads `YYYYMMDD` or `YYYYMMDDhhmmss`, in the years 1900 to 2099.
pub fn compact(text: &str) -> Option<WallClock> {
    let mut text = Text(text.as_bytes());
    let digits = text.digits();
    let clock = match digits.len() {
        8 => [0; 3],
        14 => pairs(&digits[8..]),
        _ => return None,
    };
    let date = compact_date(digits);
    WallClock::new(date, clock, 0, None).filter(|_| text.0.is_empty() && (1900..2100).contains(&date[0]))
}

fn number(digits: &[u8]) -> u32 {
    digits.iter().fold(0, |all: u32, digit| all.saturating_mul(10).saturating_add(u32::from(digit - b'0')))
}

fn pairs(digits: &[u8]) -> [u32; 3] {
    [0, 2, 4].map(|at| digits.get(at..at + 2).map_or(0, number))
}

fn compact_date(digits: &[u8]) -> [u32; 3] {
    [&digits[..4], &digits[4..6], &digits[6..8]].map(number)
}

/// The position, from 1, of the name that `word` is or abbreviates.
fn named(word: &[u8], names: &str) -> Option<u32> {
    (1..).zip(names.split(' ')).find(|(_, name)| word.len() >= 3 && name.as_bytes().starts_with(word)).map(|(at, _)| at)
}

#[derive(Clone, Copy)]
enum Part<'a> {
    Digits(&'a [u8]),
    Month(u32),
}

#[derive(Default)]
struct Date {
    /// The year, month and day; only the year if `unordered` is set.
    known: [u32; 3],
    /// The day and the month, in either order.
    unordered: Option<(u32, u32)>,
    short_year: bool,
}

/// What is left to read, in lower case.
#[derive(Clone, Copy)]
struct Text<'a>(&'a [u8]);

impl<'a> Text<'a> {
    fn take(&mut self, wanted: impl Fn(&u8) -> bool) -> &'a [u8] {
        let taken;
        (taken, self.0) = self.0.split_at(self.0.iter().take_while(|byte| wanted(byte)).count());
        taken
    }

    fn digits(&mut self) -> &'a [u8] {
        self.take(u8::is_ascii_digit)
    }

    fn skip(&mut self, any: &[u8]) {
        self.take(|byte| any.contains(byte));
    }

    /// Takes the first of `words` that comes next, and says whether one did.
    fn eat(&mut self, words: &[&str]) -> bool {
        words.iter().find_map(|word| self.0.strip_prefix(word.as_bytes())).map(|rest| self.0 = rest).is_some()
    }

    fn part(&mut self) -> Option<Part<'a>> {
        self.skip(b" ,./-");
        let digits = self.digits();
        if !digits.is_empty() {
            self.eat(&["st", "nd", "rd", "th"]);
            return Some(Part::Digits(digits));
        }
        let word = self.take(u8::is_ascii_alphabetic);
        if named(word, WEEKDAYS).is_some() { self.part() } else { named(word, MONTHS).map(Part::Month) }
    }

    fn date(&mut self) -> Option<Date> {
        use Part::{Digits, Month};
        let first = self.part()?;
        if let Digits(digits) = first
            && digits.len() == 8
        {
            return Some(Date { known: compact_date(digits), ..Date::default() });
        }
        let year = |digits: &[u8]| match (digits.len(), number(digits)) {
            (4, year) => Some(year),
            (2, year) => Some(year + if year < 69 { 2000 } else { 1900 }),
            _ => None,
        };
        let known = match (first, self.part()?, self.part()?) {
            (Digits(y), Digits(m), Digits(d)) if y.len() == 4 => [y, m, d].map(number),
            (Digits(y), Month(m), Digits(d)) if y.len() == 4 => [number(y), m, number(d)],
            (Digits(d), Month(m), Digits(y)) | (Month(m), Digits(d), Digits(y)) => [year(y)?, m, number(d)],
            (Digits(a), Digits(b), Digits(y)) => {
                let unordered = Some((number(a), number(b)));
                return Some(Date { known: [year(y)?, 0, 0], unordered, short_year: y.len() == 2 });
            }
            _ => return None,
        };
        Some(Date { known, ..Date::default() })
    }

    /// The hour, minute and second, and the nanoseconds; midnight if the text ends here.
    fn clock(&mut self) -> Option<([u32; 3], u32)> {
        self.skip(b" ,");
        if self.0.is_empty() {
            return Some(([0; 3], 0));
        }
        let marked = self.eat(&["t"]);
        self.eat(&["at ", "_"]);
        let first = self.digits();
        let (mut clock, mut parts) = match first.len() {
            1 | 2 => ([number(first), 0, 0], 1),
            4 | 6 if marked => (pairs(first), first.len() / 2),
            _ => return None,
        };
        while parts < 3 && self.eat(&[":"]) {
            clock[parts] = Some(self.digits()).filter(|digits| digits.len() == 2).map(number)?;
            parts += 1;
        }
        let mut nanos = 0;
        if parts == 3 && self.eat(&[".", ","]) {
            (nanos, self.0) = fraction_nanos(self.0);
        }
        self.skip(b" ");
        let afternoon = self.eat(&["pm", "p.m."]);
        if afternoon || self.eat(&["am", "a.m."]) {
            clock[0] = (1..=12).contains(&clock[0]).then(|| clock[0] % 12 + if afternoon { 12 } else { 0 })?;
        } else if parts == 1 {
            return None;
        }
        Some((clock, nanos))
    }

    fn zone(&mut self) -> Result<Option<i32>, Why> {
        self.skip(b" ");
        let mut seconds = self.eat(&["utc", "gmt", "z"]).then_some(0);
        if let [sign @ (b'+' | b'-'), rest @ ..] = self.0 {
            self.0 = rest;
            let digits = self.digits();
            let [hours, minutes, _] = match (digits.len(), self.eat(&[":"])) {
                (1 | 2, true) => [number(digits), number(self.digits()), 0],
                (1 | 2, false) => [number(digits), 0, 0],
                (4, false) => pairs(digits),
                _ => return Err(UNKNOWN),
            };
            seconds = Some(offset(*sign, hours, minutes).ok_or(UNKNOWN)?);
        }
        self.skip(b" ");
        let is_name = self.0.iter().all(u8::is_ascii_alphabetic);
        match (self.0, seconds) {
            // After an offset, a zone's name adds nothing.
            ([], _) | ([b'[', .., b']'] | [b'(', .., b')'], Some(_)) => Ok(seconds),
            (_, Some(_)) if is_name => Ok(seconds),
            _ if is_name => Err("ends in a zone abbreviation, which is ambiguous; use an offset, or `timezone`"),
            _ => Err(UNKNOWN),
        }
    }
}
