//! Turns one record at a time into a row, and keeps the account.

use std::borrow::Cow;

use tailrace_model::{Changes, ColumnType, EventFilter, Result, Span, Tally};

use super::batch::{Batch, ColumnBuilder};
use super::binding::Binding;
use super::properties::JsonWriter;
use super::rules::{DAY, Fit, Origin, Rules, Target};
use super::scalar;
use super::value::{Field, Value, excerpt};
use crate::json::Scanner;
use crate::limits::{ROW_BYTES, ROW_TOO_LARGE};
use crate::time::Why;

/// A decoded record.
pub struct Record<'a> {
    pub fields: &'a [Field<'a>],
    /// What decoding it changed.
    pub changes: Changes,
}

/// What became of a record.
#[derive(Debug, Eq, PartialEq)]
pub enum Verdict {
    Row,
    /// The event filter, or a backfill's range, leaves it out.
    Filtered,
    Rejected(String),
    /// It is a good row, on a day that was refused. Nothing was counted.
    Deferred,
}

/// What is known of a row once its columns are written.
#[derive(Default)]
struct Row {
    changes: Changes,
    bytes: usize,
    partition: Option<i64>,
    version: Option<i64>,
    cut_nanos: i64,
}

/// Builds batches of rows.
pub struct Shaper<'r> {
    rules: &'r Rules,
    binding: Binding,
    scanner: Scanner,
    columns: Vec<ColumnBuilder>,
    tally: Tally,
}

impl<'r> Shaper<'r> {
    pub fn new(rules: &'r Rules) -> Self {
        let columns = rules.row_columns.iter().map(ColumnBuilder::new).collect();
        Self { rules, binding: Binding::default(), scanner: Scanner::default(), columns, tally: Tally::default() }
    }

    /// Starts a batch.
    pub fn begin(&mut self) {
        self.columns.iter_mut().for_each(ColumnBuilder::begin);
        self.tally = Tally::default();
    }

    /// Ends the batch. The tally counts its rows, the rows filtered and the changes.
    pub fn finish(&mut self) -> Result<(Batch, Tally)> {
        let columns = self.columns.iter_mut().map(ColumnBuilder::finish).collect::<Result<_>>()?;
        Ok((Batch { rows: self.tally.rows as usize, columns }, self.tally))
    }

    /// Adds a record, whose place in the source is `order`, if `admits` takes the day of its partition.
    pub fn push(&mut self, record: &Record, order: u64, admits: impl FnOnce(i64) -> bool) -> Verdict {
        self.binding.update(self.rules, record.fields);
        if self.is_filtered(record.fields) {
            self.tally.filtered += 1;
            return Verdict::Filtered;
        }
        let mut row = Row { changes: record.changes, ..Row::default() };
        let verdict = match (0..self.rules.targets.len()).try_for_each(|at| self.fill(at, record.fields, &mut row)) {
            Err(reason) => Verdict::Rejected(reason),
            Ok(()) if row.bytes > ROW_BYTES => Verdict::Rejected(ROW_TOO_LARGE.into()),
            Ok(())
                if self.rules.wanted.is_some_and(|span| !self.time(&row).is_some_and(|time| span.contains(time))) =>
            {
                self.tally.passed_over += 1;
                Verdict::Filtered
            }
            Ok(()) if row.partition.is_some_and(|time| !admits(time.div_euclid(DAY))) => Verdict::Deferred,
            Ok(()) => {
                self.keep(&row, order);
                return Verdict::Row;
            }
        };
        self.columns.iter_mut().for_each(|column| column.truncate(self.tally.rows as usize));
        verdict
    }

    fn keep(&mut self, row: &Row, order: u64) {
        if let [.., version, rank] = &mut self.columns[..]
            && self.rules.ranked
        {
            version.push_number(Some(row.cut_nanos));
            rank.push_number(Some(order as i64));
        }
        self.tally.rows += 1;
        self.tally.changes.add(&row.changes);
        self.tally.span = Span::join(self.tally.span, self.time(row).map(Span::millisecond));
    }

    fn time(&self, row: &Row) -> Option<i64> {
        if self.rules.partition.is_some() { row.partition } else { row.version }
    }

    fn is_filtered(&self, fields: &[Field]) -> bool {
        let Some((column, filter)) = &self.rules.filter else { return false };
        let value = self.value(*column, fields, &mut Changes::default());
        // A row with no event is not filtered but set aside.
        let Some(event) = value.text().filter(|event| !event.is_empty()) else { return false };
        match filter {
            EventFilter::Include(events) => !events.contains(&*event),
            EventFilter::Exclude(events) => events.contains(&*event),
        }
    }

    #[inline]
    fn value<'v>(&self, column: usize, fields: &'v [Field<'v>], changes: &mut Changes) -> Cow<'v, Value<'v>>
    where
        'r: 'v,
    {
        let value = match (&self.rules.targets[column].origin, self.binding.sources[column]) {
            (Origin::Constant(text), _) => return Cow::Owned(Value::String(text.into())),
            (_, None) => return Cow::Owned(Value::Absent),
            (Origin::Field { name, .. }, Some((at, Fit::Path))) => {
                let path = &name[fields[at].name.len() + 1..];
                Cow::Owned(fields[at].value.descend(path, &mut changes.broken_surrogates))
            }
            (_, Some((at, _))) => Cow::Borrowed(&fields[at].value),
        };
        if is_absent(self.rules, &value) { Cow::Owned(Value::Absent) } else { value }
    }

    #[inline]
    fn fill(&mut self, at: usize, fields: &[Field], row: &mut Row) -> Result<(), String> {
        let rules = self.rules;
        let target = &rules.targets[at];
        let value = self.value(at, fields, &mut row.changes);
        let unfit = |why: &str| unfit(target, &value, why);
        let column = &mut self.columns[at];
        let filled = match target.column.kind {
            ColumnType::Int64 => {
                let integer = scalar::integer(&value).map_err(|why| unfit(&with_text_remedy(target, why)))?;
                column.push_number(integer);
                integer.is_some()
            }
            ColumnType::Text => {
                let text = scalar::text(&value).map_err(unfit)?;
                column.text.extend_from_slice(text.as_deref().unwrap_or_default().as_bytes());
                row.bytes += column.end_text(text.is_some());
                text.is_some_and(|text| !text.is_empty())
            }
            ColumnType::Datetime => {
                let time = scalar::time(&value, &rules.times).map_err(unfit)?.map(|instant| instant.cut_to_millis());
                let micros = time.map(|(micros, _)| micros).or((rules.stamp == Some(at)).then_some(rules.now));
                if rules.partition == Some(at) {
                    row.partition = micros.map(|micros| accepted(rules, micros)).transpose().map_err(unfit)?;
                }
                if rules.version == Some(at) {
                    (row.version, row.cut_nanos) = (micros, time.map_or(0, |(_, cut)| cut));
                }
                column.push_number(micros);
                micros.is_some()
            }
            ColumnType::Json => {
                let extras = if rules.properties_column == Some(at) { &self.binding.extras[..] } else { &[] };
                let extras = extras.iter().map(|&at| &fields[at]).filter(|field| !is_absent(rules, &field.value));
                let (scanner, changes) = (&mut self.scanner, &mut row.changes);
                let mut writer = JsonWriter { rules, scanner, out: &mut column.text, changes };
                let present = writer.column(&value, extras).map_err(|why| unfit(&why))?;
                row.bytes += column.end_text(present);
                present
            }
        };
        if target.required && !filled {
            return Err(missing(target, self.binding.sources[at].map(|(_, fit)| fit), fields));
        }
        Ok(())
    }
}

#[inline]
fn is_absent(rules: &Rules, value: &Value) -> bool {
    match value {
        Value::Absent => true,
        Value::Cell(text) | Value::String(text) | Value::Number(text) => {
            rules.null_values.iter().any(|null| null == text)
        }
        _ => false,
    }
}

fn accepted(rules: &Rules, micros: i64) -> Result<i64, Why> {
    match micros {
        _ if micros < *rules.accepted.start() => Err("is before `earliest_time`, which by default is 20 years ago"),
        _ if micros > *rules.accepted.end() => Err("is after `latest_time`, which by default is a year from now"),
        _ => Ok(micros),
    }
}

#[cold]
fn unfit(target: &Target, value: &Value, why: &str) -> String {
    format!("`{}`: \"{}\" {why}", target.column.name, excerpt(&value.text().unwrap_or_default()))
}

#[cold]
fn with_text_remedy(target: &Target, why: Why) -> String {
    match scalar::suits_text(why) {
        true => format!("{why}; to store it as text, set `types = {{ {} = \"string\" }}`", target.column.name),
        false => why.into(),
    }
}

#[cold]
fn missing(target: &Target, fit: Option<Fit>, fields: &[Field]) -> String {
    let column = &target.column.name;
    match (&target.origin, fit) {
        (Origin::Field { name, .. }, None) => {
            let mut names: Vec<String> = fields.iter().take(20).map(|field| excerpt(&field.name)).collect();
            names.extend((fields.len() > names.len()).then(|| "…".into()));
            let names = if names.is_empty() { "none".into() } else { names.join(", ") };
            format!(
                "`{column}` is required, and the row has no field `{name}` (it has {names}); \
                 name the field with `columns = {{ {column} = \"...\" }}`"
            )
        }
        (Origin::Field { name, .. }, _) if name != column => format!("`{column}` is required, and `{name}` is empty"),
        _ => format!("`{column}` is required, and is empty"),
    }
}
