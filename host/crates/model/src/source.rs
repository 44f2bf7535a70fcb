//! Where rows come from.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Rows;

/// A source of files.
#[derive(Clone, Debug, Default, Eq, PartialEq, Serialize, Deserialize)]
pub struct Files {
    /// A file, a folder or a glob, as the config gives it.
    pub pattern: String,
    /// The folder at which a relative pattern starts. Files are named relative to it, so that a project can move.
    #[serde(skip)]
    pub base: PathBuf,
    /// The format, where file names don't tell.
    pub format: Option<FileFormat>,
    /// The CSV separator, where the header doesn't tell.
    pub delimiter: Option<char>,
    /// The text encoding's label, for text that is not UTF-8 and has no byte-order mark.
    pub encoding: Option<String>,
    /// What to do about a file whose delivered content has changed.
    pub rewritten: Rewritten,
}

/// A source of a database's rows, as the config gives it.
#[derive(Clone, Debug, Eq, PartialEq, Serialize, Deserialize)]
pub struct Query {
    /// The rows.
    pub rows: Rows,
    /// The column by which sync advances; by default the one that fills the table's stamp or version.
    pub cursor: Option<String>,
    /// Whether the config says what becomes of columns that the table has no place for.
    pub extras_declared: bool,
    /// How far the cursor stays behind what may still commit.
    pub settle: Duration,
    /// How far back from the cursor rows that appeared late are still looked for.
    pub recheck: Duration,
}

/// A file format.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FileFormat {
    /// JSON objects: one a line, or in an array.
    #[serde(alias = "ndjson", alias = "jsonl")]
    Json,
    /// Separated values under a header.
    #[serde(alias = "tsv")]
    Csv,
    /// Apache Parquet.
    Parquet,
}

/// What to do about a file whose delivered content has changed.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rewritten {
    /// Send none of it, and report it.
    #[default]
    Hold,
    /// Send all of it, as a new file.
    Send,
}

/// The order of the parts of a date such as `01/02/2026`.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DateOrder {
    /// Day, month, year.
    Dmy,
    /// Month, day, year.
    Mdy,
}

/// Which rows to read, from the fewest to the most.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    /// Those past the cursor.
    New,
    /// Those past the cursor, any of which may be delivered already, and every row that may share an identity with one.
    Doubtful,
    /// Every row that the source still has, rewritten files too.
    All,
}
