//! The account of a read: what was delivered, left out, changed or set aside.

use serde::{Deserialize, Serialize};

use crate::Span;

/// Counts for a read, a window or a run.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tally {
    /// Rows sent to the destination.
    pub rows: u64,
    /// Rows that the event filter left out.
    pub filtered: u64,
    /// Rows that a backfill read and had no use for.
    pub passed_over: u64,
    /// Rows set aside.
    pub rejected: u64,
    /// Source bytes read, after decompression.
    pub bytes_read: u64,
    /// Encoded bytes sent.
    pub bytes_sent: u64,
    /// Values that were changed to fit.
    pub changes: Changes,
    /// The range of the sent rows' partition column, or else of their version.
    pub span: Option<Span>,
}

/// Values that were changed so that a warehouse can hold them.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Changes {
    /// JSON numbers that became strings to keep their digits.
    pub wide_numbers: u64,
    /// Halves of surrogate pairs that became U+FFFD.
    pub broken_surrogates: u64,
    /// Duplicate keys that gave way to the last one.
    pub duplicate_keys: u64,
}

impl Tally {
    /// Adds another's counts to these.
    pub fn add(&mut self, other: &Self) {
        self.rows += other.rows;
        self.filtered += other.filtered;
        self.passed_over += other.passed_over;
        self.rejected += other.rejected;
        self.bytes_read += other.bytes_read;
        self.bytes_sent += other.bytes_sent;
        self.changes.add(&other.changes);
        self.span = Span::join(self.span, other.span);
    }
}

impl Changes {
    /// Adds another's counts to these.
    pub fn add(&mut self, other: &Self) {
        self.wide_numbers += other.wide_numbers;
        self.broken_surrogates += other.broken_surrogates;
        self.duplicate_keys += other.duplicate_keys;
    }
}

/// A row that can't be delivered.
#[derive(Clone, Debug, Eq, PartialEq, Serialize)]
pub struct Reject {
    /// The file, or the database table, that holds it.
    pub file: String,
    /// The line on which it starts, from 1; in Parquet, its row number; in a database, 0.
    pub line: u64,
    /// Why, with the setting that would admit it if there is one.
    pub reason: String,
    /// The row as the file has it; from Parquet or a database, as a JSON object.
    #[serde(serialize_with = "lossy")]
    pub text: Vec<u8>,
    /// The header line that names a CSV row's fields.
    pub header: Option<String>,
}

impl Reject {
    /// Where the row is, as `file:line`.
    pub fn place(&self) -> String {
        if self.line == 0 { self.file.clone() } else { format!("{}:{}", self.file, self.line) }
    }
}

fn lossy<S: serde::Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&String::from_utf8_lossy(bytes))
}
