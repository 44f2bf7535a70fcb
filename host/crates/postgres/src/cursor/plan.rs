//! Deciding what to send: the rows past the cursor, and the passed rows whose counts have changed.

use std::mem;

use tailrace_model::{Advance, Cursor, Plan, Result, Scope, Span};

use super::clock::{SECOND, civil, in_calendar};
use super::marks::Marks;
use super::ranges::Review;
use super::snapshot::{Snapshot, any};
use super::sweep::{Stretch, Sweep};

/// How far ahead of the server's clock a row is reported. Applications' clocks are often a little fast.
const FUTURE: i64 = 60 * SECOND;

pub fn plan(snapshot: Snapshot, cursor: &Cursor, scope: Scope) -> Result<Plan> {
    let mut marks = Marks::read(cursor)?;
    let rests = mem::take(&mut marks.repaired) && scope == Scope::New;
    let mut notices: Vec<_> = snapshot.activity.notice().into_iter().chain(future(&snapshot)?).collect();
    let stretch = stretch(&snapshot, &mut marks, scope)?;
    let to = stretch.map(|stretch| stretch.to).or(marks.to);

    let nulls = snapshot.count_nulls()?;
    let nulls_left = marks.nulls.iter().any(|(bucket, count)| nulls.get(bucket) != Some(count));
    let buckets = nulls.iter().filter(|&(bucket, count)| marks.nulls.get(bucket) != Some(count));
    let buckets: Vec<_> = buckets.map(|(&bucket, _)| bucket).collect();
    let doubted = nulls_left || marks.doubts.iter().any(|doubt| Some(doubt.start) < to);
    let unsafe_to_append = doubted || (!buckets.is_empty() && !cursor.0.is_empty());
    if rests && unsafe_to_append {
        // Every count stays as it was, for the next run to find the same difference.
        return Ok(Plan { scan: None, overlaps: false, upkeep: marks.advance_from(cursor), notices });
    }

    let stale = if rests { Vec::new() } else { review(&snapshot, &mut marks, scope)? };
    marks.nulls = nulls;
    if !snapshot.merges && (nulls_left || scope != Scope::New) {
        marks.doubts = snapshot.waiting(to)?;
    }
    marks.doubts.retain(|doubt| Some(doubt.end) > to);

    let ranges = stale.iter().map(|span| snapshot.cursor.within(Some(span.start), Some(span.end)));
    let changed = any(ranges.chain(snapshot.in_buckets(&buckets)));
    if changed.is_none() && stretch.is_none() {
        return Ok(Plan { scan: None, overlaps: false, upkeep: marks.advance_from(cursor), notices });
    }
    let overlaps = !snapshot.merges && (scope != Scope::New || unsafe_to_append || !stale.is_empty());
    marks.repaired = overlaps;
    let again = match marks.to {
        // Only NULLs are behind such a cursor.
        None if overlaps => (!marks.nulls.is_empty()).then(|| snapshot.is_null()),
        Some(from) if overlaps => {
            let new = stretch.map(|stretch| snapshot.cursor.within(Some(from), Some(stretch.to)));
            let twins = any(changed.into_iter().chain(new)).map(|seeds| snapshot.twins(&seeds)).transpose()?;
            let passed = snapshot.cursor.within(None, Some(from));
            twins.map(|twins| format!("({passed} OR {}) AND {twins}", snapshot.is_null()))
        }
        _ => changed,
    };
    notices.extend((overlaps && scope == Scope::New).then(|| repair_notice(&stale)));
    let scan = Sweep::new(snapshot, cursor.clone(), marks, again, stretch);
    Ok(Plan { scan: Some(Box::new(scan)), overlaps, upkeep: Advance::default(), notices })
}

/// The new rows' ticks, if there are any. For [`Scope::All`], every row is new, and the marks start afresh.
///
/// The stretch ends just after its last row, and not at the limit. So rows that arrive in order are never late, however
/// far their clock lags, and an idle source moves nothing.
fn stretch(snapshot: &Snapshot, marks: &mut Marks, scope: Scope) -> Result<Option<Stretch>> {
    let (passed, watched) = (marks.to, marks.ranges.first().map(|range| range.start));
    let from = passed.filter(|_| scope != Scope::All);
    let limit = passed.map_or(snapshot.limit, |passed| passed.max(snapshot.limit));
    let last = snapshot.extremes(&snapshot.cursor, &snapshot.cursor.within(from, Some(limit)))?;
    let stretch = last.map(|(_, last)| {
        let to = in_calendar(last.saturating_add(1)).max(passed.unwrap_or(i64::MIN));
        let recent = in_calendar(to.saturating_sub(snapshot.recheck));
        Stretch { from, to, counted_from: from.unwrap_or(recent.min(watched.unwrap_or(recent))) }
    });
    if scope == Scope::All {
        marks.nulls.clear();
        if stretch.is_some() {
            (marks.to, marks.ranges) = (None, Vec::new());
        }
    }
    Ok(stretch)
}

fn review(snapshot: &Snapshot, marks: &mut Marks, scope: Scope) -> Result<Vec<Span>> {
    let &Snapshot { recheck, writers, merges, .. } = snapshot;
    let now = snapshot.activity.now;
    if merges && !marks.ranges.is_empty() {
        // Merged rows leave their ranges from the first day, which is no reason to send all of those again.
        marks.flushed_at.get_or_insert(now);
    }
    let found = snapshot.recount(&marks.ranges, marks.to)?;
    Ok(Review { now, recheck, writers, merges, thorough: scope != Scope::New }.apply(marks, &found))
}

fn future(snapshot: &Snapshot) -> Result<Option<String>> {
    let present = snapshot.cursor.greatest_until(snapshot.activity.now + FUTURE);
    let ticks = snapshot.extremes(&snapshot.cursor, &snapshot.cursor.within(Some(present), None))?;
    Ok(ticks.map(|(first, _)| {
        format!(
            "Some rows have cursor values in the future, from {}, and wait until then. \
             If that is wrong, check the writer's clock and the source's `timezone`.",
            civil(first)
        )
    }))
}

/// The spans come newest first.
fn repair_notice(stale: &[Span]) -> String {
    let cause = match stale.last().zip(stale.first()) {
        Some((oldest, newest)) => {
            format!("Rows between {} and {} changed behind the cursor", civil(oldest.start), civil(newest.end))
        }
        None => "Some rows may be delivered already, such as those whose cursor value is or was NULL".into(),
    };
    format!("{cause}, so this run compares them with the table and adds what is missing.")
}
