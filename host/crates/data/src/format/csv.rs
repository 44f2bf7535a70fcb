//! Where the rows of a CSV file end, and the cells that they hold.
//!
//! General CSV parsers read on past a stray quote, and so fold the rows after it into one cell. This one doesn't.

use std::borrow::Cow;

use tailrace_model::count;

use super::layout::{Frame, line_end, skip_filler};
use crate::limits::COLUMNS;
use crate::shape::{Field, Value};

const STRAY_QUOTE: &str = "a quoted field is not closed where it ends; a quote inside one must be doubled";

/// The layout of one CSV file.
#[derive(Debug, Default)]
pub struct Csv {
    pub delimiter: u8,
    /// The header as the file has it.
    pub header: String,
    /// A distinct name for each of the header's cells.
    pub names: Vec<String>,
    /// The cells up to the last one that the header names.
    pub width: usize,
    /// Whether a space follows each separator, and so is no part of a cell.
    pub padded: bool,
}

impl Csv {
    /// Finds the next row that is neither empty nor the header again.
    #[inline]
    pub(super) fn frame(&self, text: &[u8], mut at: usize, last: bool) -> Frame {
        loop {
            let start = skip_filler(text, at, |byte| matches!(byte, b'\n' | b'\r'));
            if start == text.len() {
                return Frame::Open(start);
            }
            let Some((end, fault)) = self.row_end(text, start, last) else { return Frame::Open(start) };
            let row = &text[start..end];
            // 0x1a is the end-of-file mark of DOS tools.
            let is_empty = row.iter().all(|&byte| byte == self.delimiter || matches!(byte, b' ' | b'\t' | b'"' | 0x1a));
            if fault.is_some() || !(is_empty || row == self.header.as_bytes()) {
                return Frame::Record(start..end, fault);
            }
            at = end;
        }
    }

    /// Where the row at `start` ends, if that can be told. A row with a stray quote is only its first line.
    fn row_end(&self, text: &[u8], start: usize, last: bool) -> Option<(usize, Option<&'static str>)> {
        let at_last = last.then_some(text.len());
        let first_line = line_end(text, start).or(at_last)?;
        let stray = Some((first_line, Some(STRAY_QUOTE)));
        let (mut at, mut end) = (start, first_line);
        while let Some(quote) = memchr::memchr(b'"', &text[at..end]).map(|length| at + length) {
            at = quote + 1;
            if text[start..quote].iter().rfind(|&&byte| !self.is_pad(byte)).is_some_and(|&byte| byte != self.delimiter)
            {
                continue;
            }
            let close = match closing_quote(&text[..end], at) {
                Some(close) => close,
                None if end == first_line && self.is_followed_by_row(text, start, end, last)? => return stray,
                None => {
                    let Some(close) = closing_quote(text, at) else { return stray.filter(|_| last) };
                    end = line_end(text, close).or(at_last)?;
                    close
                }
            };
            at = close + 1;
            if text[at..end].iter().find(|&&byte| !self.is_pad(byte)).is_some_and(|&byte| byte != self.delimiter) {
                return stray;
            }
        }
        // Lines that add up to the wrong number of cells were joined by two stray quotes.
        let fits = || (self.width..=self.names.len()).contains(&self.cells(&lossy(&text[start..end])).count());
        if end > first_line && self.width > 0 && !fits() { stray } else { Some((end, None)) }
    }

    /// Whether the line after `text[start..end]` is a row of its own, and so not the rest of a quoted cell: it has
    /// the header's number of cells, and a number or date in a column where the first line has one.
    fn is_followed_by_row(&self, text: &[u8], start: usize, end: usize, last: bool) -> Option<bool> {
        let next = skip_filler(text, end, |byte| matches!(byte, b'\n' | b'\r'));
        let next = lossy(&text[next..line_end(text, next).or(last.then_some(text.len()))?]);
        let is_numeric = |cell: &str| cell.trim_start_matches(['"', ' ']).starts_with(|c: char| c.is_ascii_digit());
        let first = lossy(&text[start..end]);
        let mut columns = first.split(char::from(self.delimiter)).zip(self.cells(&next));
        Some(self.cells(&next).count() == self.names.len() && columns.any(|(a, b)| is_numeric(a) && is_numeric(&b)))
    }

    fn is_pad(&self, byte: u8) -> bool {
        byte == b' ' && self.delimiter != b' '
    }

    /// The cells of one row, unquoted.
    pub fn cells<'a>(&self, row: &'a str) -> impl Iterator<Item = Cow<'a, str>> {
        let mut rest = Some(row);
        std::iter::from_fn(move || {
            let text = rest?;
            let bytes = text.as_bytes();
            let pad = bytes.iter().take_while(|&&byte| self.is_pad(byte)).count();
            let close = if bytes.get(pad) == Some(&b'"') { closing_quote(bytes, pad + 1) } else { None };
            let from = close.unwrap_or(0);
            let end = bytes[from..].iter().position(|&byte| byte == self.delimiter).map(|length| from + length);
            rest = end.map(|end| &text[end + 1..]);
            Some(match close.map(|close| &text[pad + 1..close]) {
                Some(quoted) if quoted.contains('"') => quoted.replace("\"\"", "\"").into(),
                Some(quoted) => quoted.into(),
                None => text[if self.padded { pad } else { 0 }..end.unwrap_or(text.len())].into(),
            })
        })
    }

    /// The fields of one row, or why it has the wrong number.
    pub(super) fn fields<'a>(&'a self, row: &'a str) -> Result<Vec<Field<'a>>, String> {
        let mut cells = self.cells(row);
        let mut fields = Vec::with_capacity(self.names.len());
        fields.extend(self.names.iter().zip(&mut cells).map(|(name, cell)| Field {
            name: name.into(),
            value: if cell.is_empty() { Value::Absent } else { Value::Cell(cell) },
        }));
        let advice = if fields.len() < self.width {
            "the line may be cut short, or lack the separators of its empty fields"
        } else if cells.any(|cell| !cell.trim().is_empty()) {
            "a field that holds the `delimiter` must be quoted"
        } else {
            return Ok(fields);
        };
        let found = count(self.cells(row).take(COLUMNS + 1).count() as u64, "field");
        Err(format!("the row has {found} and the header has {}; {advice}", self.width))
    }
}

/// The first quote from `at` that is not doubled.
#[inline]
fn closing_quote(text: &[u8], mut at: usize) -> Option<usize> {
    loop {
        at += memchr::memchr(b'"', text.get(at..)?)?;
        if text.get(at + 1) != Some(&b'"') {
            return Some(at);
        }
        at += 2;
    }
}

fn lossy(text: &[u8]) -> Cow<'_, str> {
    String::from_utf8_lossy(text)
}
