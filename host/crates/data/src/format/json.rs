//! Where the records of a JSON file end.

use super::layout::{Frame, line_end, skip_filler};
use crate::json::{DatetimeKeys, Fault, Kind, Scanner, is_space};

/// How a JSON file holds its objects.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum JsonLayout {
    /// One a line, so that a broken one can't affect the next.
    Lines,
    /// One after another, over any number of lines.
    Objects,
    /// In an array.
    Array,
}

impl JsonLayout {
    /// Tells the layout from the start of a file.
    pub fn of(text: &[u8]) -> Self {
        let text = text.trim_ascii_start();
        if let [b'[', rest @ ..] = text
            && matches!(rest.trim_ascii_start(), [] | [b'{' | b']', ..])
        {
            return Self::Array;
        }
        let first_line = text[..line_end(text, 0).unwrap_or(text.len())].trim_ascii_end();
        match scan(text, &mut Scanner::default()) {
            Ok((Kind::Object, end)) if end > first_line.len() || first_line[end..].contains(&b'{') => Self::Objects,
            _ if first_line == b"[" => Self::Array,
            _ if first_line == b"{" => Self::Objects,
            _ => Self::Lines,
        }
    }

    /// Whether more text could make this the start of a record.
    pub fn is_incomplete(text: &[u8]) -> bool {
        scan(text, &mut Scanner::default()) == Err(Fault::Incomplete)
    }

    #[inline]
    pub(super) fn frame(self, text: &[u8], at: usize, last: bool, scanner: &mut Scanner) -> Frame {
        let is_lines = self == Self::Lines;
        let start = skip_filler(text, at, |byte| is_space(byte) || (!is_lines && matches!(byte, b',' | b'[' | b']')));
        let end = if is_lines {
            line_end(text, start)
        } else {
            match scan(&text[start..], scanner) {
                Ok((Kind::Number, length)) if start + length == text.len() => None,
                Ok((_, length)) => Some(start + length),
                Err(Fault::Incomplete) => None,
                Err(_) => broken_end(text, start),
            }
        };
        match end.or((last && start < text.len()).then_some(text.len())) {
            Some(end) => Frame::Record(start..end, None),
            None => Frame::Open(start),
        }
    }
}

fn scan(text: &[u8], scanner: &mut Scanner) -> Result<(Kind, usize), Fault> {
    scanner.value(text, DatetimeKeys(None), false)
}

/// Where a broken record ends: where its brackets close, or before the next object that is indented no further.
fn broken_end(text: &[u8], start: usize) -> Option<usize> {
    let is_indent = |byte: &&u8| matches!(byte, b' ' | b'\t' | b',');
    let indent = text[..start].iter().rev().take_while(is_indent).count();
    let mut skipper = Skipper::brackets();
    let mut at = start;
    loop {
        // A short piece at a time, since a whole array may be one line.
        let ahead = &text[at..text.len().min(at + 256)];
        let line = line_end(ahead, 0);
        let piece = &ahead[..line.map_or(ahead.len(), |end| end + 1)];
        if let Some(length) = skipper.end(piece) {
            return Some((at + length).max(start + 1));
        }
        at += piece.len();
        if at == text.len() {
            return None;
        }
        if line.is_none() {
            continue;
        }
        let next_indent = text[at..].iter().take_while(is_indent).count();
        if next_indent <= indent && text.get(at + next_indent) == Some(&b'{') {
            return Some(start + text[start..at].trim_ascii_end().len());
        }
    }
}

/// Finds the end of a record that can't be parsed, a piece at a time and in no memory.
#[derive(Default)]
pub struct Skipper {
    by_brackets: bool,
    depth: u64,
    in_string: bool,
    escaped: bool,
}

impl Skipper {
    /// For a record that ends with its line.
    pub fn line() -> Self {
        Self::default()
    }

    /// For a record that ends where its brackets close.
    pub fn brackets() -> Self {
        Self { by_brackets: true, ..Self::default() }
    }

    /// Reads the next piece, and gives the record's end if it lies in it.
    pub fn end(&mut self, piece: &[u8]) -> Option<usize> {
        if !self.by_brackets {
            return line_end(piece, 0);
        }
        for (at, &byte) in piece.iter().enumerate() {
            let escaped = std::mem::take(&mut self.escaped);
            match byte {
                b'\n' | b'\r' if self.depth == 0 => return Some(at),
                b'\n' | b'\r' => self.in_string = false,
                _ if escaped => {}
                b'"' => self.in_string = !self.in_string,
                _ if self.in_string => self.escaped = byte == b'\\',
                b'{' | b'[' => self.depth += 1,
                b'}' | b']' if self.depth <= 1 => return Some(at + 1),
                b'}' | b']' => self.depth -= 1,
                b',' if self.depth == 0 => return Some(at),
                _ => {}
            }
        }
        None
    }
}
