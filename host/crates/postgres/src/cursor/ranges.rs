//! The counted ranges behind the cursor: which to send again, which to forget, and how they stay few.

use tailrace_model::Span;

use super::activity::Writers;
use super::clock::DAY;
use super::marks::{Count, Marks, Range};

const MOST_RANGES: usize = 100;
/// The rows in a range as it is first cut, and so about the least that a repair sends.
pub const RANGE_ROWS: i64 = 250;
/// How many merged rows any plan may send again on mere suspicion.
const SPARE_ROWS: i64 = 5000;

/// The circumstances of a recount.
pub struct Review {
    pub now: i64,
    pub recheck: i64,
    pub writers: Writers,
    pub merges: bool,
    /// Whether no suspicion may wait.
    pub thorough: bool,
}

impl Review {
    /// Takes the new counts into the marks, and returns the ticks that must be sent again before those are stored.
    ///
    /// A range that has shrunk has most likely only lost rows, by deletion or by an update that moved them forward.
    /// Sources do that all day, so such ranges are sent together, once a day. Merged rows cost no extra query, so the
    /// newest of theirs go at once, in proportion to the rows that left.
    pub fn apply(&self, marks: &mut Marks, found: &[Count]) -> Vec<Span> {
        let Some(to) = marks.to else { return Vec::new() };
        let ends: Vec<_> = marks.ranges.iter().skip(1).map(|range| range.start).chain([to]).collect();
        let is_over = |range: &Range, end: i64| {
            let is_old = to.saturating_sub(end).max(self.now.saturating_sub(range.passed_at)) >= self.recheck;
            is_old && self.writers.have_ended(range.next_writer)
        };
        let flushes = self.thorough || marks.flushed_at.is_none_or(|time| self.now.abs_diff(time) >= DAY as u64);
        let left: i64 = marks.ranges.iter().zip(found).map(|(range, now)| (range.count.rows - now.rows).max(0)).sum();
        let mut spare = if self.merges { SPARE_ROWS + 2 * left } else { 0 };

        let mut stale = Vec::new();
        for ((range, &count), &end) in marks.ranges.iter_mut().zip(found).zip(&ends).rev() {
            let gained = count != range.count && count.rows >= range.count.rows;
            range.shrunk |= count.rows < range.count.rows && !is_over(range, end);
            range.shrunk &= count.rows > 0;
            range.count = count;
            if !gained && range.shrunk && flushes {
                marks.flushed_at = Some(self.now);
            } else if !gained && range.shrunk && count.rows <= spare {
                spare -= count.rows;
            } else if !gained {
                continue;
            }
            range.shrunk = false;
            match stale.last_mut() {
                Some(Span { start, .. }) if *start == end => *start = range.start,
                _ => stale.push(Span { start: range.start, end }),
            }
        }
        let over = marks.ranges.iter().zip(ends).take_while(|&(range, end)| !range.shrunk && is_over(range, end));
        marks.ranges.drain(..over.count());
        stale
    }
}

/// Adds a range at the end. Older ones are joined as needed, the more readily the more rows follow them: late rows
/// mostly land near the cursor, where ranges thus stay small.
pub fn push(ranges: &mut Vec<Range>, range: Range) {
    while ranges.len() >= MOST_RANGES {
        let mut following = RANGE_ROWS as f64;
        let costs = ranges.windows(2).enumerate().rev().map(|(at, pair)| {
            let cost = (pair[0].count.rows + pair[1].count.rows) as f64 / following;
            following += pair[1].count.rows as f64;
            (at, cost)
        });
        let at = costs.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(at, _)| at);
        let later = ranges.remove(at + 1);
        let joined = &mut ranges[at];
        joined.count.add(later.count);
        (joined.passed_at, joined.next_writer) = (later.passed_at, later.next_writer);
        joined.shrunk |= later.shrunk;
    }
    ranges.push(range);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn count(rows: i64) -> Count {
        Count { rows, hashes: rows }
    }

    fn range(start: i64, rows: i64) -> Range {
        Range { start, count: count(rows), passed_at: 0, next_writer: 1, shrunk: false }
    }

    fn review(now: i64) -> Review {
        Review { now, recheck: 7 * DAY, writers: Writers { oldest: 1, next: 1 }, merges: false, thorough: false }
    }

    #[test]
    fn a_range_that_shrinks_all_day_is_sent_once_a_day_and_before_it_is_forgotten() {
        let mut marks = Marks { to: Some(10), ranges: vec![range(0, 1000)], ..Marks::default() };
        let sent = (1..=200).filter(|hour| {
            let found = vec![count(1000 - hour); marks.ranges.len()];
            !review(hour * DAY / 24).apply(&mut marks, &found).is_empty()
        });
        assert_eq!(sent.collect::<Vec<_>>(), [1, 25, 49, 73, 97, 121, 145, 169]);
        assert_eq!(marks.ranges, []);
    }

    #[test]
    fn ranges_stay_few_and_are_finest_near_the_cursor() {
        let mut ranges = Vec::new();
        (0..10_000).for_each(|at| push(&mut ranges, range(at, RANGE_ROWS)));
        assert_eq!(ranges.len(), MOST_RANGES);
        assert_eq!(ranges.iter().map(|range| range.count.rows).sum::<i64>(), 10_000 * RANGE_ROWS);
        assert!(ranges.iter().rev().take(5).all(|range| range.count.rows == RANGE_ROWS));
        assert!(ranges.iter().all(|range| range.count.rows < 2000 * RANGE_ROWS));
    }
}
