//! The rules that turn a source's records into a table's rows.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{DateOrder, Table};

/// How records become rows.
#[derive(Clone, Debug, Eq, PartialEq, Serialize, Deserialize)]
pub struct Shape {
    /// The table to fill.
    pub table: Table,
    /// The columns without which a row is set aside.
    pub required: Vec<String>,
    /// Source fields by destination column, for columns that don't take the field of their own name.
    pub columns: BTreeMap<String, String>,
    /// Fixed text by destination column, for columns that the source has no field for.
    pub constants: BTreeMap<String, String>,
    /// Texts that mean NULL when they are a field's whole value.
    pub null_values: Vec<String>,
    /// What becomes of fields that have no column.
    pub properties: Properties,
    /// Which events to keep.
    pub filter: Option<EventFilter>,
    /// The IANA zone in which time text without one is read; UTC if none.
    pub timezone: Option<String>,
    /// The unit of times given as numbers; if none, the only plausible one.
    pub time_unit: Option<TimeUnit>,
    /// How to read a date such as `01/02/2026`; if none, it is ambiguous.
    pub date_order: Option<DateOrder>,
    /// The bounds of the partition column, outside which a row is set aside.
    pub time_range: TimeRange,
}

/// The rules for JSON columns, and for fields that have no column.
#[derive(Clone, Debug, Default, Eq, PartialEq, Serialize, Deserialize)]
pub struct Properties {
    /// The JSON column that takes fields with no column of their own.
    pub column: Option<String>,
    /// Which of those fields it takes; all if `None`.
    pub include: Option<BTreeSet<String>>,
    /// Top-level keys dropped from every JSON column.
    pub exclude: BTreeSet<String>,
    /// The keys, at any depth, whose RFC 3339 instants become UTC wall-clock text; all if `None`.
    pub datetimes: Option<BTreeSet<String>>,
}

/// Which rows to keep, by the exact value of their `event` column.
#[derive(Clone, Debug, Eq, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EventFilter {
    /// Only these.
    Include(BTreeSet<String>),
    /// All but these.
    Exclude(BTreeSet<String>),
}

/// The unit of a time given as a number since 1970.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize, Deserialize)]
pub enum TimeUnit {
    /// Seconds.
    #[serde(rename = "s", alias = "seconds")]
    Seconds,
    /// Milliseconds.
    #[serde(rename = "ms", alias = "milliseconds")]
    Milliseconds,
    /// Microseconds.
    #[serde(rename = "us", alias = "microseconds")]
    Microseconds,
}

/// The accepted event times, as the settings `earliest_time` and `latest_time` give them.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq, Serialize, Deserialize)]
pub struct TimeRange {
    /// The earliest; 20 years before the read if none.
    pub earliest: Option<Timestamp>,
    /// The latest; a year after the read if none.
    pub latest: Option<Timestamp>,
}

impl Shape {
    /// The default rules for events.
    pub fn events() -> Self {
        Self::preset(Table::events(), &["time", "event"])
    }

    /// The default rules for users.
    pub fn users() -> Self {
        Self::preset(Table::users(), &["ssid"])
    }

    fn preset(table: Table, required: &[&str]) -> Self {
        Self {
            table,
            required: required.iter().map(|&name| name.into()).collect(),
            columns: BTreeMap::new(),
            constants: BTreeMap::new(),
            null_values: Vec::new(),
            properties: Properties { column: Some("properties".into()), ..Properties::default() },
            filter: None,
            timezone: None,
            time_unit: None,
            date_order: None,
            time_range: TimeRange::default(),
        }
    }
}
