//! A [`Shape`], checked and made ready for use on every row.

use std::ops::RangeInclusive;

use jiff::Timestamp;
use tailrace_model::{Column, ColumnType, Error, EventFilter, Properties, Result, Shape, Span, WriteMode, nearest};

use crate::json::DatetimeKeys;
use crate::time::TimeRules;

/// Microseconds in a day.
pub const DAY: i64 = 86_400_000_000;
const YEAR: i64 = DAY * 1461 / 4;

/// Where a column's values come from.
#[derive(Debug)]
pub enum Origin {
    /// The field of this name, or else the value at this dotted path.
    Field { name: String, folded: String },
    /// This text, in every row.
    Constant(String),
}

/// One column of the table.
#[derive(Debug)]
pub struct Target {
    pub column: Column,
    pub origin: Origin,
    pub required: bool,
}

/// How well a field's name fits a column's origin. The best fit in a record fills the column.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub enum Fit {
    /// The origin is a path into the field.
    Path,
    /// The names differ only in case and word breaks.
    Folded,
    Exact,
}

/// What becomes of the fields of one name.
#[derive(Debug)]
pub struct Role {
    pub name: String,
    /// The columns that it can fill.
    pub fits: Vec<(usize, Fit)>,
    /// Whether it goes into the properties column when it fills no other.
    pub is_property: bool,
}

/// The rules for one read. Columns are named by their position in `targets`.
#[derive(Debug)]
pub struct Rules {
    pub targets: Vec<Target>,
    /// The columns of a shaped row, ranks included.
    pub row_columns: Vec<Column>,
    pub ranked: bool,
    pub times: TimeRules,
    pub null_values: Vec<String>,
    pub properties: Properties,
    pub properties_column: Option<usize>,
    pub filter: Option<(usize, EventFilter)>,
    pub partition: Option<usize>,
    pub version: Option<usize>,
    pub stamp: Option<usize>,
    /// The time of the read, in microseconds.
    pub now: i64,
    /// The bounds of the partition column, in microseconds.
    pub accepted: RangeInclusive<i64>,
    /// In a backfill of some days, the times of the rows that are wanted.
    pub wanted: Option<Span>,
}

impl Rules {
    /// Fails if the shape names a column or a zone that doesn't exist.
    pub fn new(shape: &Shape, mode: WriteMode, now: Timestamp) -> Result<Self> {
        let table = &shape.table;
        let position = |name: &str| {
            table.columns.iter().position(|column| column.name == name).ok_or_else(|| {
                let error = Error::config(format!("the table has no column `{name}`"));
                match nearest(name, table.columns.iter().map(|column| column.name.as_str())) {
                    Some(near) => error.remedy(format!("Did you mean `{near}`?")),
                    None => error,
                }
            })
        };
        for name in shape.columns.keys().chain(shape.constants.keys()).chain(&shape.required) {
            position(name)?;
        }
        let find = |name: &Option<String>, kind: ColumnType| -> Result<Option<usize>> {
            Ok(name.as_deref().map(position).transpose()?.filter(|&at| table.columns[at].kind == kind))
        };
        let target = |column: &Column| {
            let name = shape.columns.get(&column.name).unwrap_or(&column.name);
            let origin = match shape.constants.get(&column.name) {
                Some(text) => Origin::Constant(text.clone()),
                None => Origin::Field { name: name.clone(), folded: fold(name) },
            };
            Target { column: column.clone(), origin, required: shape.required.contains(&column.name) }
        };
        let now = now.as_millisecond() * 1000;
        let bound = |time: Option<Timestamp>, default| time.map_or(default, Timestamp::as_microsecond);
        Ok(Self {
            targets: table.columns.iter().map(target).collect(),
            row_columns: table.row_columns(mode),
            ranked: mode.is_ranked(),
            times: TimeRules::new(shape.timezone.as_deref(), shape.time_unit, shape.date_order)?,
            null_values: shape.null_values.clone(),
            properties: shape.properties.clone(),
            properties_column: find(&shape.properties.column, ColumnType::Json)?,
            filter: shape.filter.clone().map(|filter| position("event").map(|at| (at, filter))).transpose()?,
            partition: find(&table.partition_by, ColumnType::Datetime)?,
            version: find(&table.version, ColumnType::Datetime)?,
            stamp: find(&table.stamp, ColumnType::Datetime)?,
            now,
            wanted: None,
            accepted: bound(shape.time_range.earliest, now - 20 * YEAR)..=bound(shape.time_range.latest, now + YEAR),
        })
    }

    /// The column that says when a row is from.
    pub fn time(&self) -> Option<usize> {
        self.partition.or(self.version)
    }

    /// What becomes of fields with this name.
    pub fn role(&self, field: &str) -> Role {
        let folded_field = fold(field);
        let fit = |target: &Target| match &target.origin {
            Origin::Field { name, .. } if name == field => Some(Fit::Exact),
            Origin::Field { folded, .. } if *folded == folded_field => Some(Fit::Folded),
            Origin::Field { name, .. } => name.strip_prefix(field)?.starts_with('.').then_some(Fit::Path),
            Origin::Constant(_) => None,
        };
        let Properties { include, exclude, .. } = &self.properties;
        Role {
            name: field.into(),
            fits: self.targets.iter().enumerate().filter_map(|(at, target)| Some((at, fit(target)?))).collect(),
            is_property: self.properties_column.is_some()
                && include.as_ref().is_none_or(|names| names.contains(field))
                && !exclude.contains(field),
        }
    }

    /// How much a line of names looks like the header: the required columns that they fill, and all that they fill.
    pub fn header_score(&self, names: &[String]) -> (usize, usize) {
        let mut filled: Vec<usize> = names.iter().flat_map(|name| self.role(name).fits).map(|(at, _)| at).collect();
        filled.sort_unstable();
        filled.dedup();
        (filled.iter().filter(|&&at| self.targets[at].required).count(), filled.len())
    }

    /// How many required columns a record must fill.
    pub fn required_fields(&self) -> usize {
        self.targets.iter().filter(|target| target.required && matches!(target.origin, Origin::Field { .. })).count()
    }

    /// The keys under which instants are converted.
    pub fn datetimes(&self) -> DatetimeKeys<'_> {
        DatetimeKeys(self.properties.datetimes.as_ref())
    }
}

/// A name without its case and word breaks, so that `Distinct ID` finds `distinct_id`.
fn fold(name: &str) -> String {
    name.chars().filter(|c| !c.is_whitespace() && !matches!(c, '_' | '-')).flat_map(char::to_lowercase).collect()
}
