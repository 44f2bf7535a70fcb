//! What the engine knows of a destination table, and the two presets: events and users.

use serde::{Deserialize, Serialize};

/// In ranked rows, what was cut from the version's precision, in nanoseconds.
pub const VERSION_COLUMN: &str = "_tailrace_version";
/// In ranked rows, a number that rises in source order.
pub const ORDER_COLUMN: &str = "_tailrace_order";

/// The type of a column's values.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ColumnType {
    /// A signed 64-bit integer.
    Int64,
    /// UTF-8 text.
    #[serde(rename = "string")]
    Text,
    /// UTC wall-clock time, in microseconds.
    Datetime,
    /// A JSON value.
    Json,
}

/// One column. Every column admits NULL.
#[derive(Clone, Debug, Eq, PartialEq, Serialize, Deserialize)]
pub struct Column {
    /// The name, unquoted.
    pub name: String,
    /// The type of its values.
    pub kind: ColumnType,
}

/// How a commit changes its table.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum WriteMode {
    /// Add every row.
    Append,
    /// Keep the newest row per key.
    Merge,
    /// Per key, add as many rows as the table is short of.
    InsertMissing,
    /// Put the rows in place of those in a span, or of all rows.
    Replace,
}

impl WriteMode {
    /// Whether rows carry [`VERSION_COLUMN`] and [`ORDER_COLUMN`], since the destination chooses among them.
    pub fn is_ranked(self) -> bool {
        matches!(self, Self::Merge | Self::InsertMissing)
    }
}

/// A half-open range of time, in microseconds since 1970.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize, Deserialize)]
pub struct Span {
    /// The first instant.
    pub start: i64,
    /// The first instant after it.
    pub end: i64,
}

impl Span {
    /// A span's end that stands for "ever after": the start of the year 9999.
    pub const FOREVER: i64 = 253_370_764_800_000_000;

    /// The millisecond that starts at an instant. Its end stays exclusive where bounds are cut as the values are.
    pub fn millisecond(start: i64) -> Self {
        Self { start, end: start + 1000 }
    }

    /// Whether it holds this instant.
    pub fn contains(self, micros: i64) -> bool {
        (self.start..self.end).contains(&micros)
    }

    /// The least span that holds both.
    pub fn join(a: Option<Self>, b: Option<Self>) -> Option<Self> {
        match (a, b) {
            (Some(a), Some(b)) => Some(Self { start: a.start.min(b.start), end: a.end.max(b.end) }),
            _ => a.or(b),
        }
    }
}

/// A destination table.
#[derive(Clone, Debug, Eq, PartialEq, Serialize, Deserialize)]
pub struct Table {
    /// The name, unquoted.
    pub name: String,
    /// The columns, in order.
    pub columns: Vec<Column>,
    /// The columns that identify a row. Unique under merge; otherwise rows may share them.
    pub key: Vec<String>,
    /// Under merge, the column whose greater value wins.
    pub version: Option<String>,
    /// A datetime column that gets the time of reading where the source has no value.
    pub stamp: Option<String>,
    /// A datetime column to partition by, one partition a day.
    pub partition_by: Option<String>,
    /// The columns to cluster by.
    pub cluster_by: Vec<String>,
}

impl Table {
    /// The events table, under its default name.
    pub fn events() -> Self {
        use ColumnType::{Datetime, Int64, Json, Text};
        Self {
            name: "sensorswave_events".into(),
            columns: columns(&[
                ("time", Datetime),
                ("distinct_id", Text),
                ("trace_id", Text),
                ("ssid", Int64),
                ("anon_id", Text),
                ("login_id", Text),
                ("event", Text),
                ("properties", Json),
                ("user_properties", Json),
                ("received_at", Datetime),
            ]),
            key: ["time", "event", "distinct_id", "trace_id"].map(String::from).into(),
            version: None,
            stamp: Some("received_at".into()),
            partition_by: Some("time".into()),
            cluster_by: Vec::new(),
        }
    }

    /// The users table, under its default name.
    pub fn users() -> Self {
        use ColumnType::{Datetime, Int64, Json, Text};
        Self {
            name: "sensorswave_users".into(),
            columns: columns(&[
                ("ssid", Int64),
                ("login_id", Text),
                ("anon_id", Text),
                ("properties", Json),
                ("created_at", Datetime),
                ("updated_at", Datetime),
            ]),
            key: vec!["ssid".into()],
            version: Some("updated_at".into()),
            stamp: None,
            partition_by: None,
            cluster_by: vec!["ssid".into()],
        }
    }

    /// The columns that rows carry when written in `mode`.
    pub fn row_columns(&self, mode: WriteMode) -> Vec<Column> {
        let mut all = self.columns.clone();
        if mode.is_ranked() {
            all.extend(columns(&[(VERSION_COLUMN, ColumnType::Int64), (ORDER_COLUMN, ColumnType::Int64)]));
        }
        all
    }
}

fn columns(list: &[(&str, ColumnType)]) -> Vec<Column> {
    list.iter().map(|&(name, kind)| Column { name: name.into(), kind }).collect()
}
