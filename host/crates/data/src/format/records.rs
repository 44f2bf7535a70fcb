//! A run of records in any format, and their decoding.

use std::ops::{ControlFlow, Range};
use std::sync::Arc;

use bytes::Bytes;
use tailrace_model::{Changes, Reject};

use super::arrow::ArrowRows;
use super::layout::{Layout, count_lines};
use crate::json::{DatetimeKeys, Fault, Kind, Scanner, is_space};
use crate::limits::{ROW_BYTES, ROW_TOO_LARGE};
use crate::shape::{Field, Record, Value};

const NOT_UTF8: &str = "the row is not valid UTF-8; set `encoding` in the source, such as \"windows-1252\"";
const NOT_DECODED: &str = "the row has bytes that are not valid in the source's `encoding`";

/// Where a record lies in its text.
#[derive(Clone, Debug)]
pub struct Extent {
    pub range: Range<usize>,
    /// Why it is to be set aside unread.
    pub fault: Option<&'static str>,
}

/// Records of a text file. The text ends where the last of them does.
#[derive(Clone, Debug)]
pub struct TextRows {
    pub layout: Arc<Layout>,
    pub text: Bytes,
    pub extents: Vec<Extent>,
    /// The line on which the text starts.
    pub first_line: u64,
    /// Whether the text was converted from another encoding, so that U+FFFD stands for bytes that had no meaning.
    pub transcoded: bool,
}

/// Records that a worker can decode with no more I/O.
#[derive(Clone, Debug)]
pub enum Records {
    Text(TextRows),
    Arrow(ArrowRows),
}

impl Records {
    pub fn len(&self) -> usize {
        match self {
            Self::Text(rows) => rows.extents.len(),
            Self::Arrow(rows) => rows.batch.num_rows(),
        }
    }

    /// Their size in the source, once decompressed.
    pub fn bytes(&self) -> usize {
        match self {
            Self::Text(rows) => rows.text.len(),
            Self::Arrow(rows) => rows.bytes(),
        }
    }

    /// About how many bytes they come to when shaped or set aside: each CSV row takes its header along.
    pub fn weight(&self) -> usize {
        match self {
            Self::Text(TextRows { layout, .. }) => {
                self.bytes().max(self.len() * layout.header().map_or(0, str::len) / 2)
            }
            Self::Arrow(_) => self.bytes(),
        }
    }

    /// The first `count` records, and the rest.
    pub fn split(&self, count: usize) -> (Self, Self) {
        match self {
            Self::Text(rows) => {
                let (first, rest) = rows.extents.split_at(count);
                let cut = first.last().map_or(0, |extent| extent.range.end);
                let moved =
                    |extent: &Extent| Extent { range: extent.range.start - cut..extent.range.end - cut, ..*extent };
                let part = |text, extents, first_line| {
                    Self::Text(TextRows { layout: rows.layout.clone(), text, extents, first_line, ..*rows })
                };
                let line = rows.first_line + count_lines(&rows.text, 0..cut);
                (
                    part(rows.text.slice(..cut), first.to_vec(), rows.first_line),
                    part(rows.text.slice(cut..), rest.iter().map(moved).collect(), line),
                )
            }
            Self::Arrow(rows) => {
                let part = |from: usize, length| {
                    let (batch, rows_before) = (rows.batch.slice(from, length), rows.rows_before + from as u64);
                    Self::Arrow(ArrowRows { batch, rows_before, json_columns: rows.json_columns.clone() })
                };
                (part(0, count), part(count, self.len() - count))
            }
        }
    }

    /// Sets aside the records at these positions, which must rise, each for its reason.
    pub fn rejects(&self, file: &str, refused: Vec<(usize, String)>) -> impl Iterator<Item = Reject> {
        let (mut counted, mut lines) = (0, 0);
        refused.into_iter().map(move |(at, reason)| {
            let (line, text, header) = match self {
                Self::Text(rows) => {
                    let range = rows.extents[at].range.clone();
                    lines += count_lines(&rows.text, counted..range.start);
                    counted = range.start;
                    (rows.first_line + lines, rows.text[range].to_vec(), rows.layout.header().map(String::from))
                }
                Self::Arrow(rows) => (rows.rows_before + at as u64 + 1, rows.original(at), None),
            };
            Reject { file: file.into(), line, reason, text, header }
        })
    }
}

/// Decodes records, reusing its buffers.
#[derive(Default)]
pub struct Decoder {
    scanner: Scanner,
}

impl Decoder {
    /// Hands `take` each record, or the reason that it has no fields, until `take` breaks. Gives the position of the
    /// record at which it broke.
    pub fn decode(
        &mut self,
        records: &Records,
        datetimes: DatetimeKeys,
        mut take: impl FnMut(usize, Result<Record, String>) -> ControlFlow<()>,
    ) -> Option<usize> {
        (0..records.len()).find(|&at| {
            let mut changes = Changes::default();
            let fields = match records {
                Records::Text(rows) => self.text_fields(rows, &rows.extents[at], datetimes, &mut changes),
                Records::Arrow(rows) => rows.fields(at),
            };
            match fields {
                Ok(fields) => take(at, Ok(Record { fields: &fields, changes })).is_break(),
                Err(reason) => take(at, Err(reason)).is_break(),
            }
        })
    }

    #[inline]
    fn text_fields<'a>(
        &'a mut self,
        rows: &'a TextRows,
        extent: &Extent,
        datetimes: DatetimeKeys,
        changes: &mut Changes,
    ) -> Result<Vec<Field<'a>>, String> {
        if let Some(fault) = extent.fault.or((extent.range.len() > ROW_BYTES).then_some(ROW_TOO_LARGE)) {
            return Err(fault.into());
        }
        let text = simdutf8::basic::from_utf8(&rows.text[extent.range.clone()]).map_err(|_| NOT_UTF8)?;
        if rows.transcoded && text.contains(char::REPLACEMENT_CHARACTER) {
            return Err(NOT_DECODED.into());
        }
        if let Layout::Csv(csv) = &*rows.layout {
            return csv.fields(text);
        }
        let unreadable = |fault: Fault| format!("the row is {fault}");
        let (kind, end) = self.scanner.value(text.as_bytes(), datetimes, false).map_err(unreadable)?;
        // Lines cut from an array keep their comma.
        if let Some(extra) = text.as_bytes()[end..].iter().position(|&byte| !is_space(byte) && byte != b',') {
            return Err(unreadable(Fault::Invalid(end + extra)));
        }
        if kind != Kind::Object {
            return Err("the row is not a JSON object".into());
        }
        let scanner = &self.scanner;
        changes.duplicate_keys = scanner.duplicates();
        let broken = &mut changes.broken_surrogates;
        let fields = scanner.members().iter().map(|member| Field {
            name: member.name(text, broken),
            value: Value::of_member(scanner, member, text, broken),
        });
        Ok(fields.collect())
    }
}
