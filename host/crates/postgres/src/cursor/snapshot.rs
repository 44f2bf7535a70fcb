//! A relation at one instant, and the questions that the cursor asks of it.

use std::collections::BTreeMap;

use jiff::tz::TimeZone;
use tailrace_model::{Error, Relation, Result, Span, printable};

use super::activity::{Activity, Writers};
use super::clock::{Clock, Tick, micros};
use super::marks::{Count, Range};
use crate::connect::{Session, Settings, get};
use crate::read::{Column, Source};

const NULL_BUCKETS: i64 = 64;

pub struct Snapshot {
    pub(super) session: Session,
    pub(super) source: Source,
    pub(super) fields: Vec<Column>,
    pub(super) cursor: Clock,
    /// The column of the rows' time, if there is one and its type is a time.
    pub(super) time: Option<Clock>,
    /// A row's hash in SQL. It covers the cursor value and the time only, so that other columns may be updated.
    pub(super) hash: String,
    pub(super) activity: Activity,
    pub(super) writers: Writers,
    /// The first tick that a row which is yet to commit may have.
    pub(super) limit: i64,
    pub(super) recheck: i64,
    pub(super) merges: bool,
}

impl Snapshot {
    pub fn take(settings: &Settings, relation: &Relation) -> Result<Self> {
        let zone = relation.timezone.as_deref().map_or(Ok(TimeZone::UTC), |name| {
            TimeZone::get(name).map_err(|_| {
                Error::config(format!("`{}` is not a time zone", printable(name)))
                    .remedy("Give an IANA name, such as `timezone = \"America/New_York\"`.")
            })
        })?;
        let session = Session::open(settings)?;
        let activity = Activity::read(&session)?;
        session.begin()?;
        let source = Source::describe(&session, &relation.rows)?;
        let writers = Writers::read(&session)?;

        let column = source.column(&relation.cursor)?;
        let cursor = Clock::new(column, &zone).ok_or_else(|| {
            let (name, kind) = (printable(&column.name), printable(&column.type_name));
            Error::config(format!("the cursor column `{name}` has the type {kind}, which is not a time"))
                .remedy("Set `cursor` to a timestamptz, timestamp or date column, or make one in a `query`.")
        })?;
        let time_column = relation.time.as_deref().map(|name| source.column(name)).transpose()?;
        let time = time_column.and_then(|column| Clock::new(column, &zone));
        let seed = match (&time, time_column) {
            (Some(time), _) => format!("timestamp_hash_extended({}::timestamp, 0)", time.column),
            (None, Some(column)) => text_hash(&column.sql()),
            (None, None) => "0".into(),
        };
        Ok(Self {
            hash: format!("timestamp_hash_extended({}::timestamp, coalesce({seed}, 0))", cursor.column),
            limit: cursor.least_from(activity.open_since().saturating_sub(micros(relation.settle))),
            fields: source.pick(&relation.fields)?,
            recheck: micros(relation.recheck),
            merges: relation.merges,
            session,
            source,
            cursor,
            time,
            activity,
            writers,
        })
    }

    /// A range that is passed now, with nothing counted yet.
    pub(super) fn range(&self, start: i64) -> Range {
        let (passed_at, next_writer) = (self.activity.now, self.writers.next);
        Range { start, count: Count::default(), passed_at, next_writer, shrunk: false }
    }

    /// The least and the greatest tick of a column among some rows, if they have any.
    pub(super) fn extremes(&self, clock: &Clock, condition: &str) -> Result<Option<(i64, i64)>> {
        let row =
            self.session.row(&format!("SELECT {} FROM {} WHERE {condition}", clock.extremes(), self.source.from))?;
        let ticks = get::<Option<Tick>>(&row, 0)?.zip(get::<Option<Tick>>(&row, 1)?);
        Ok(ticks.map(|(least, greatest)| (least.0, greatest.0)))
    }

    /// Counts ranges, of which the last ends at `to`.
    pub(super) fn recount(&self, ranges: &[Range], to: Option<i64>) -> Result<Vec<Count>> {
        let Some(first) = ranges.first() else { return Ok(Vec::new()) };
        let starts: Vec<_> = ranges.iter().map(|range| self.cursor.literal(range.start)).collect();
        let place = format!("width_bucket({}, ARRAY[{}])", self.cursor.tick(), starts.join(", "));
        let counts = self.count(&place, &self.hash, &self.cursor.within(Some(first.start), to))?;
        Ok((1..).take(ranges.len()).map(|place| counts.get(&place).copied().unwrap_or_default()).collect())
    }

    /// Counts the rows whose cursor value is NULL, by bucket.
    pub(super) fn count_nulls(&self) -> Result<BTreeMap<i64, Count>> {
        self.count(&self.null_bucket(), &self.null_hash(), &self.is_null())
    }

    fn count(&self, group: &str, hash: &str, condition: &str) -> Result<BTreeMap<i64, Count>> {
        let from = &self.source.from;
        let query =
            format!("SELECT ({group})::int8, count(*), sum({hash})::text FROM {from} WHERE {condition} GROUP BY 1");
        let read = |row| {
            let hashes = get::<&str>(row, 2)?.parse::<i128>().map_err(Error::bug)?;
            // The cut keeps the sum modulo 2^64, as adding counts does.
            Ok((get(row, 0)?, Count { rows: get(row, 1)?, hashes: hashes as i64 }))
        };
        self.session.rows(&query)?.iter().map(read).collect()
    }

    pub(super) fn is_null(&self) -> String {
        format!("{} IS NULL", self.cursor.column)
    }

    /// It covers every field: one such row taken for another would be lost, and the other doubled.
    pub(super) fn null_hash(&self) -> String {
        let mut fields: Vec<_> = self.fields.iter().map(Column::sql).collect();
        fields.sort();
        text_hash(&format!("ROW({})", fields.join(", ")))
    }

    fn null_bucket(&self) -> String {
        format!("{} & {}", self.null_hash(), NULL_BUCKETS - 1)
    }

    /// The condition for the rows of some buckets; `None` for no buckets.
    pub(super) fn in_buckets(&self, buckets: &[i64]) -> Option<String> {
        let list: Vec<_> = buckets.iter().map(i64::to_string).collect();
        (!list.is_empty())
            .then(|| format!("({} AND ({}) IN ({}))", self.is_null(), self.null_bucket(), list.join(", ")))
    }

    /// Spans that cover the rows from a tick on. They are grouped by the magnitude of their distance, so that a junk
    /// date years ahead doesn't put the years between in doubt.
    pub(super) fn waiting(&self, from: Option<i64>) -> Result<Vec<Span>> {
        let Self { cursor, source, .. } = self;
        let ahead = format!("date_part('epoch', {} - {})", cursor.tick(), cursor.literal(self.limit));
        let rows = self.session.rows(&format!(
            "SELECT {} FROM {} WHERE {} AND isfinite({}) GROUP BY floor(ln(greatest({ahead}, 1))) ORDER BY 1",
            cursor.extremes(),
            source.from,
            cursor.within(from, None),
            cursor.column,
        ))?;
        let span = |row| Ok(Span { start: get::<Tick>(row, 0)?.0, end: get::<Tick>(row, 1)?.0.saturating_add(1) });
        rows.iter().map(span).collect()
    }

    /// The condition for the rows that may share an identity with one of `seeds`, which are among them.
    pub(super) fn twins(&self, seeds: &str) -> Result<String> {
        let Some(time) = &self.time else { return Ok("true".into()) };
        let millisecond = format!("coalesce(date_trunc('milliseconds', {}), 'infinity')", time.tick());
        // The constant bounds let an index on the time do the search.
        let near = self.extremes(time, seeds)?.map_or("false".into(), |(least, greatest)| {
            time.within(Some(least.saturating_sub(1000)), Some(greatest.saturating_add(1000)))
        });
        let (column, from) = (&time.column, &self.source.from);
        Ok(format!(
            "({near} OR {column} IS NULL) AND {millisecond} IN (SELECT {millisecond} FROM {from} WHERE {seeds})"
        ))
    }
}

fn text_hash(value: &str) -> String {
    format!("hashtextextended({value}::text COLLATE \"C\", 0)")
}

/// The condition that any of these holds; `None` if there are none.
pub fn any(conditions: impl IntoIterator<Item = String>) -> Option<String> {
    let conditions: Vec<_> = conditions.into_iter().collect();
    (!conditions.is_empty()).then(|| format!("({})", conditions.join(" OR ")))
}
