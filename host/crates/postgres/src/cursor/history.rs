//! The rows that are left to backfill: where they end, and reading them.

use jiff::Timestamp;
use tailrace_model::{Advance, Cursor, Result, Scan, Span};

use super::clock::{SECOND, in_calendar};
use super::marks::Marks;
use super::snapshot::{Snapshot, any};
use crate::read::Stream;

/// A cursor with the rows behind it counted, so that only those which appear later are taken for late.
pub fn begin(snapshot: &Snapshot, start: Option<Timestamp>) -> Result<Advance> {
    let to = start.map_or(snapshot.limit, |start| snapshot.cursor.least_from(start.as_microsecond()));
    let mut marks = Marks { to: Some(to), nulls: snapshot.count_nulls()?, ..Marks::default() };
    // Behind a start in the future, rows arrive in the normal course of things.
    if start.is_none_or(|start| start.as_microsecond() <= snapshot.activity.now) {
        // Each range is half as long as the one before, so that a row which is just late brings little history along.
        let reach = to - in_calendar(snapshot.limit.saturating_sub(snapshot.recheck));
        let distances = std::iter::successors(Some(reach), |&distance| (distance > SECOND).then_some(distance / 2));
        marks.ranges =
            distances.filter(|&distance| distance > 0).map(|distance| snapshot.range(to - distance)).collect();
        let counts = snapshot.recount(&marks.ranges, marks.to)?;
        marks.ranges.iter_mut().zip(counts).for_each(|(range, count)| range.count = count);
    }
    Ok(marks.advance_from(&Cursor::default()))
}

pub fn history(snapshot: Snapshot, cursor: &Cursor, span: Option<Span>) -> Result<Box<dyn Scan>> {
    let marks = Marks::read(cursor)?;
    let behind = marks.to.map(|to| snapshot.cursor.within(None, Some(to)));
    let passed = any(behind.into_iter().chain(counted_nulls(&snapshot, &marks)?));
    let during = span.zip(snapshot.time.as_ref()).map_or("true".into(), |(span, time)| {
        // The span applies to times that are cut to milliseconds.
        let (from, to) = (time.least_from(span.start), time.greatest_until(span.end).saturating_add(999));
        format!("({} OR {} IS NULL)", time.within(Some(from), Some(to - to.rem_euclid(1000))), time.column)
    });
    let query = passed.map(|passed| snapshot.source.select(&snapshot.fields, &[], &format!("{passed} AND {during}")));
    Ok(Box::new(Stream::new(snapshot.session, snapshot.fields, query)))
}

/// The conditions for the passed rows whose cursor value is NULL.
///
/// One that no plan has counted must stay out: given a value before the next plan, it would be appended as new. It does
/// no harm in a bucket that has lost a row, as the next plan then overlaps anyway.
fn counted_nulls(snapshot: &Snapshot, marks: &Marks) -> Result<Vec<String>> {
    if marks.nulls.is_empty() {
        return Ok(Vec::new());
    }
    let (mut whole, mut conditions) = (Vec::new(), Vec::new());
    for (bucket, found) in snapshot.count_nulls()? {
        let Some(counted) = marks.nulls.get(&bucket) else { continue };
        if snapshot.merges || found.rows <= counted.rows {
            whole.push(bucket);
        } else if found.rows == counted.rows + 1 {
            // The difference of the sums is the newcomer's hash.
            let (hash, newcomer) = (snapshot.null_hash(), found.hashes.wrapping_sub(counted.hashes));
            conditions
                .extend(snapshot.in_buckets(&[bucket]).map(|rows| format!("({rows} AND {hash} <> '{newcomer}')")));
        }
    }
    conditions.extend(snapshot.in_buckets(&whole));
    Ok(conditions)
}
