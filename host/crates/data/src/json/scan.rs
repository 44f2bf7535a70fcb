//! The one pass over a JSON text.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;

use super::fragment::{Action, Edit, Fragment};
use super::keys::{Key, superseded};
use super::number;
use super::string::{plain_end, unescape, unicode_escape};
use crate::limits::NESTING;
use crate::time::Instant;

/// The keys whose RFC 3339 instants become wall-clock text; all if `None`.
#[derive(Clone, Copy)]
pub struct DatetimeKeys<'a>(pub Option<&'a BTreeSet<String>>);

impl DatetimeKeys<'_> {
    /// Whether instants under this key are converted.
    pub fn covers(self, key: &str) -> bool {
        self.0.is_none_or(|keys| keys.contains(key))
    }
}

/// Why a text is not JSON.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Fault {
    /// More text could make it valid.
    Incomplete,
    /// It goes wrong at this offset.
    Invalid(usize),
    /// It is nested past the limit.
    TooDeep,
}

impl std::fmt::Display for Fault {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Incomplete => write!(f, "not valid JSON: it ends too soon"),
            Self::Invalid(at) => write!(f, "not valid JSON at byte {}", at + 1),
            Self::TooDeep => write!(f, "nested deeper than the limit of {NESTING} levels"),
        }
    }
}

/// What a value is.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Kind {
    Null,
    Bool(bool),
    Number,
    String { escaped: bool },
    Object,
    Array,
}

/// A member of the outermost object.
#[derive(Clone, Debug)]
pub struct Member {
    pub kind: Kind,
    key: Range<usize>,
    key_escaped: bool,
    value: Range<usize>,
    edits: Range<usize>,
}

impl Member {
    /// Its key. Adds the lone surrogates that it replaced to `broken`.
    #[inline]
    pub fn name<'a>(&self, text: &'a str, broken: &mut u64) -> Cow<'a, str> {
        let raw = &text[self.key.start + 1..self.key.end - 1];
        if self.key_escaped { unescape(raw, broken).into() } else { raw.into() }
    }
}

/// What the last scan found. Its buffers are reused by the next.
#[derive(Default)]
pub struct Scanner {
    edits: Vec<Edit>,
    keys: Vec<Key>,
    members: Vec<Member>,
    duplicates: u64,
    root: Range<usize>,
}

impl Scanner {
    /// Scans the value at the start of `text`, and gives its kind and where it ends. `converts` says whether instants
    /// under no key of their own are converted.
    pub fn value(&mut self, text: &[u8], datetimes: DatetimeKeys, converts: bool) -> Result<(Kind, usize), Fault> {
        self.edits.clear();
        self.keys.clear();
        self.members.clear();
        self.duplicates = 0;
        let start = text.iter().take_while(|&&byte| is_space(byte)).count();
        let (kind, end) = Pass { text, datetimes, found: self }.value(start, 0, converts)?;
        self.root = start..end;
        Ok((kind, end))
    }

    /// Scans a text that must be one value and no more.
    pub fn whole(&mut self, text: &str, datetimes: DatetimeKeys, converts: bool) -> Result<Kind, Fault> {
        let (kind, end) = self.value(text.as_bytes(), datetimes, converts)?;
        match text.bytes().skip(end).position(|byte| !is_space(byte)) {
            Some(extra) => Err(Fault::Invalid(end + extra)),
            None => Ok(kind),
        }
    }

    /// The members of the outermost value, if it is an object. Of duplicates, only the last is here.
    pub fn members(&self) -> &[Member] {
        &self.members
    }

    /// How many duplicates [`Self::members`] leaves out.
    pub fn duplicates(&self) -> u64 {
        self.duplicates
    }

    /// The outermost value. An object is written by its members, since they alone are free of duplicates.
    pub fn root<'a>(&'a self, text: &'a str) -> Fragment<'a> {
        Fragment { text, range: self.root.clone(), edits: &self.edits }
    }

    /// A member's value.
    #[inline]
    pub fn value_of<'a>(&'a self, member: &Member, text: &'a str) -> Fragment<'a> {
        Fragment { text, range: member.value.clone(), edits: &self.edits[member.edits.clone()] }
    }

    /// A member's key, colon and value.
    pub fn pair_of<'a>(&'a self, member: &Member, text: &'a str) -> Fragment<'a> {
        Fragment { range: member.key.start..member.value.end, ..self.value_of(member, text) }
    }
}

/// Whether a byte is white space in JSON.
#[inline]
pub fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n' | b'\r')
}

/// One scan. Each method takes the offset at which its part starts, and gives the offset after it.
struct Pass<'a> {
    text: &'a [u8],
    datetimes: DatetimeKeys<'a>,
    found: &'a mut Scanner,
}

impl Pass<'_> {
    #[cold]
    fn fault(&self, at: usize) -> Fault {
        if at < self.text.len() { Fault::Invalid(at) } else { Fault::Incomplete }
    }

    fn edit(&mut self, start: usize, end: usize, action: Action) {
        self.found.edits.push(Edit { start, end, action });
    }

    /// Skips white space, and gives the byte after it with its offset.
    #[inline(always)]
    fn next(&mut self, at: usize) -> Result<(u8, usize), Fault> {
        match self.text.get(at) {
            Some(&byte) if byte > b' ' => Ok((byte, at)),
            _ => self.after_space(at),
        }
    }

    fn after_space(&mut self, start: usize) -> Result<(u8, usize), Fault> {
        let end = start + self.text[start..].iter().take_while(|&&byte| is_space(byte)).count();
        self.edit(start, end, Action::Space);
        self.text.get(end).map(|&byte| (byte, end)).ok_or(Fault::Incomplete)
    }

    #[inline(always)]
    fn value(&mut self, at: usize, depth: u32, converts: bool) -> Result<(Kind, usize), Fault> {
        Ok(match self.text.get(at) {
            Some(b'"') => {
                let (escaped, end) = self.string(at)?;
                if converts && end - at > 21 && self.text[at + 5] == b'-' {
                    self.instant(at, end, escaped);
                }
                (Kind::String { escaped }, end)
            }
            Some(b'{' | b'[') if depth >= NESTING => return Err(Fault::TooDeep),
            Some(b'{') => (Kind::Object, self.object(at, depth + 1)?),
            Some(b'[') => (Kind::Array, self.array(at, depth + 1, converts)?),
            Some(b't') => (Kind::Bool(true), self.word(at, b"true")?),
            Some(b'f') => (Kind::Bool(false), self.word(at, b"false")?),
            Some(b'n') => (Kind::Null, self.word(at, b"null")?),
            _ => (Kind::Number, self.number(at)?),
        })
    }

    fn object(&mut self, start: usize, depth: u32) -> Result<usize, Fault> {
        let (first_key, first_edit) = (self.found.keys.len(), self.found.edits.len());
        let (mut byte, mut at) = self.next(start + 1)?;
        if byte == b'}' {
            return Ok(at + 1);
        }
        loop {
            if byte != b'"' {
                return Err(self.fault(at));
            }
            let edits_before = self.found.edits.len();
            let (key_escaped, key_end) = self.string(at)?;
            let key = Key::new(self.text, at, key_end, key_escaped);
            self.found.keys.push(key);
            let converts =
                self.datetimes.0.is_none() || self.datetimes.covers(&String::from_utf8_lossy(&key.name(self.text)));
            let (colon, colon_at) = self.next(key_end)?;
            if colon != b':' {
                return Err(self.fault(colon_at));
            }
            let (_, value_at) = self.next(colon_at + 1)?;
            let (kind, end) = self.value(value_at, depth, converts)?;
            if depth == 1 {
                let edits = edits_before..self.found.edits.len();
                self.found.members.push(Member { kind, key: at..key_end, key_escaped, value: value_at..end, edits });
            }
            match self.next(end)? {
                (b',', comma) => (byte, at) = self.next(comma + 1)?,
                (b'}', close) => {
                    let repeated = superseded(&self.found.keys[first_key..], self.text);
                    if !repeated.is_empty() {
                        self.drop_members(&repeated, depth, first_key, first_edit);
                    }
                    self.found.keys.truncate(first_key);
                    return Ok(close + 1);
                }
                (_, other) => return Err(self.fault(other)),
            }
        }
    }

    #[cold]
    fn drop_members(&mut self, repeated: &[usize], depth: u32, first_key: usize, first_edit: usize) {
        if depth == 1 {
            let mut positions = 0..;
            self.found.members.retain(|_| positions.next().is_some_and(|at| repeated.binary_search(&at).is_err()));
            self.found.duplicates = repeated.len() as u64;
            return;
        }
        for position in repeated {
            // A member whose key comes again is never the last, so another key follows it.
            let keys = &self.found.keys[first_key + position..];
            self.edit(keys[0].start, keys[1].start, Action::Duplicate);
        }
        self.found.edits[first_edit..].sort_by_key(|edit| edit.start);
    }

    fn array(&mut self, start: usize, depth: u32, converts: bool) -> Result<usize, Fault> {
        let (byte, mut at) = self.next(start + 1)?;
        if byte == b']' {
            return Ok(at + 1);
        }
        loop {
            let (_, end) = self.value(at, depth, converts)?;
            match self.next(end)? {
                (b',', comma) => (_, at) = self.next(comma + 1)?,
                (b']', close) => return Ok(close + 1),
                (_, other) => return Err(self.fault(other)),
            }
        }
    }

    /// Also says whether the string has escapes.
    #[inline(always)]
    fn string(&mut self, start: usize) -> Result<(bool, usize), Fault> {
        let mut at = start + 1;
        let mut escaped = false;
        loop {
            at = plain_end(self.text, at);
            match self.text.get(at) {
                Some(b'"') => return Ok((escaped, at + 1)),
                Some(b'\\') => (escaped, at) = (true, self.escape(at)?),
                _ => return Err(self.fault(at)),
            }
        }
    }

    fn escape(&mut self, at: usize) -> Result<usize, Fault> {
        match self.text.get(at + 1) {
            Some(b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't') => Ok(at + 2),
            Some(b'u') => {
                let Some((character, length)) = unicode_escape(&self.text[at..]) else {
                    let digits = self.text[at + 2..].iter().take_while(|byte| byte.is_ascii_hexdigit()).count();
                    return Err(self.fault(at + 2 + digits));
                };
                if character.is_none() {
                    self.edit(at, at + length, Action::BrokenSurrogate);
                }
                Ok(at + length)
            }
            _ => Err(self.fault(at + 1)),
        }
    }

    fn instant(&mut self, start: usize, end: usize, escaped: bool) {
        let raw = &self.text[start + 1..end - 1];
        // Some writers escape the `+` of an offset.
        let instant = match escaped {
            true => Instant::from_rfc3339(unescape(&String::from_utf8_lossy(raw), &mut 0).as_bytes()),
            false => Instant::from_rfc3339(raw),
        };
        if let Some(instant) = instant {
            self.edit(start, end, Action::Instant(instant));
        }
    }

    #[inline]
    fn word(&self, at: usize, word: &[u8]) -> Result<usize, Fault> {
        if self.text[at..].starts_with(word) {
            return Ok(at + word.len());
        }
        Err(self.fault(at + self.text[at..].iter().zip(word).take_while(|(a, b)| a == b).count()))
    }

    #[inline]
    fn digits(&self, start: usize) -> Result<usize, Fault> {
        let mut at = start;
        while self.text.get(at).is_some_and(u8::is_ascii_digit) {
            at += 1;
        }
        if at > start { Ok(at) } else { Err(self.fault(at)) }
    }

    fn number(&mut self, start: usize) -> Result<usize, Fault> {
        let first = start + usize::from(self.text.get(start) == Some(&b'-'));
        let mut at = match self.text.get(first) {
            Some(b'0') => first + 1,
            // Python writes these bare.
            Some(&letter @ (b'N' | b'I')) => {
                let end = self.word(first, if letter == b'N' { b"NaN" } else { b"Infinity" })?;
                self.edit(start, end, Action::WideNumber);
                return Ok(end);
            }
            _ => self.digits(first)?,
        };
        if self.text.get(at) == Some(&b'.') {
            at = self.digits(at + 1)?;
        }
        let exponent = matches!(self.text.get(at), Some(b'e' | b'E'));
        if exponent {
            at = self.digits(at + 1 + usize::from(matches!(self.text.get(at + 1), Some(b'+' | b'-'))))?;
        }
        if (exponent || !number::is_short(at - start)) && number::is_wide(&self.text[start..at]) {
            self.edit(start, at, Action::WideNumber);
        }
        Ok(at)
    }
}
