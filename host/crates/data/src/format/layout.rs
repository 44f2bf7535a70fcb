//! How a text is divided into records.

use std::ops::Range;

use super::csv::Csv;
use super::json::JsonLayout;
use crate::json::Scanner;
use crate::limits::{BLOCK_BYTES, BLOCK_RECORDS};

/// A byte-order mark, which joining files leaves at the start of a line.
const BOM: &[u8] = "\u{feff}".as_bytes();

/// The layout of one file.
#[derive(Debug)]
pub enum Layout {
    Json(JsonLayout),
    Csv(Csv),
}

/// The next record in a text.
#[derive(Debug, Eq, PartialEq)]
pub enum Frame {
    /// It lies here, without its line end. With a fault, it is to be set aside unread.
    Record(Range<usize>, Option<&'static str>),
    /// It starts here, and more text is needed to tell where it ends. At the text's end, there is none.
    Open(usize),
}

impl Layout {
    /// Finds the first record from `at`. With `last`, the end of the text also ends a record.
    #[inline]
    pub fn frame(&self, text: &[u8], at: usize, last: bool, scanner: &mut Scanner) -> Frame {
        match self {
            Self::Json(json) => json.frame(text, at, last, scanner),
            Self::Csv(csv) => csv.frame(text, at, last),
        }
    }

    /// The line that names the fields of a CSV file.
    pub fn header(&self) -> Option<&str> {
        if let Self::Csv(csv) = self { Some(&csv.header) } else { None }
    }

    /// The most records for one block. Each CSV row repeats the header, as keys or in its reject.
    pub fn block_records(&self) -> usize {
        (2 * BLOCK_BYTES / (self.header().map_or(0, str::len) + 1)).clamp(1, BLOCK_RECORDS)
    }
}

/// Where the line that holds `at` ends, if it does.
#[inline]
pub fn line_end(text: &[u8], at: usize) -> Option<usize> {
    memchr::memchr2(b'\n', b'\r', &text[at..]).map(|length| at + length)
}

/// The first offset from `at` that holds neither a byte-order mark nor one of `filler`.
#[inline]
pub fn skip_filler(text: &[u8], mut at: usize, filler: impl Fn(u8) -> bool) -> usize {
    loop {
        match text.get(at) {
            Some(&byte) if filler(byte) => at += 1,
            Some(0xef) if text[at..].starts_with(BOM) => at += BOM.len(),
            _ => return at,
        }
    }
}

/// The line ends in `text[range]`: LF, CRLF or CR. A CRLF counts where its LF is.
pub fn count_lines(text: &[u8], range: Range<usize>) -> u64 {
    let part = &text[range.clone()];
    let lone_returns = memchr::memchr_iter(b'\r', part).filter(|at| text.get(range.start + at + 1) != Some(&b'\n'));
    (memchr::memchr_iter(b'\n', part).count() + lone_returns.count()) as u64
}
