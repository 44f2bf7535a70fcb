//! One file to read, and the marks that reading it leaves.

use std::time::Duration;

use jiff::Timestamp;
use tailrace_model::{Advance, printable};
use twox_hash::XxHash3_64;

use super::ledger::file_key;
use super::mark::{Mark, Position, State};
use super::store::Entry;

/// A file system's clock may tick this slowly, so a second change within it can leave the same times.
pub const TICK: Duration = Duration::from_secs(2);
/// How long a writer may pause before an unfinished end counts as final.
pub const LONG_QUIET: Duration = Duration::from_secs(600);

/// Nanoseconds since 1970, as file times are kept.
pub fn nanos(time: Timestamp) -> i64 {
    time.as_nanosecond().clamp(i64::MIN.into(), i64::MAX.into()) as i64
}

/// A file with something to read.
#[derive(Debug)]
pub struct Task {
    pub(super) entry: Entry,
    /// Where reading starts.
    pub(super) start: Position,
    pub(super) lineage: u64,
    /// What is already delivered. A read from the start that is broken off must not take the mark back from it.
    pub(super) floor: Position,
    /// Whether only a read to the end may replace the mark, since the destination may hold any of the rows.
    pub(super) all_or_nothing: bool,
    /// Where reading stops, for a backfill, which must leave what the cursor has not passed.
    pub(super) until: Option<Position>,
    pub(super) grew: bool,
    /// The time of the listing; `None` to take the file as finished however lately it changed.
    pub(super) now: Option<i64>,
    /// The files whose content this one's includes, each with its end. They are marked along with it.
    pub(super) twins: Vec<(Task, Position)>,
}

impl Task {
    /// Reads a file from its start, as one that was never seen.
    pub fn new(entry: Entry, now: Option<Timestamp>) -> Self {
        let (start, now) = (Position::default(), now.map(nanos));
        let mut task = Self {
            entry,
            start,
            lineage: 0,
            floor: start,
            all_or_nothing: false,
            until: None,
            grew: false,
            now,
            twins: Vec::new(),
        };
        task.restart();
        task
    }

    /// Makes this the task of a file that was never seen.
    pub(super) fn restart(&mut self) {
        self.start = Position::default();
        self.lineage = XxHash3_64::oneshot_with_seed(self.entry.stat.touched as u64, self.entry.name.as_bytes());
    }

    /// Narrows a read of the whole file to the part that is delivered, under this name or a twin's, if any is.
    pub fn passed_part(self) -> Option<Self> {
        let floors = self.twins.iter().map(|(twin, _)| twin.floor).chain([self.floor]);
        let until = floors.max_by_key(|floor| floor.reach()).filter(|floor| floor.length > 0)?;
        Some(Self { until: Some(until), now: None, ..self })
    }

    /// The file's name.
    pub fn name(&self) -> &str {
        &self.entry.name
    }

    /// A line for the log about this file.
    pub fn notice(&self, text: impl std::fmt::Display) -> String {
        printable(&format!("{}: {text}", self.name()))
    }

    /// The stored bytes to read. What precedes the start counts only where its stored size is unknown.
    pub fn weight(&self) -> u64 {
        let whole = self.start.rows > 0 || super::names::is_compressed(self.name());
        self.entry.stat.size.saturating_sub(if whole { 0 } else { self.start.length })
    }

    /// When the file will have been unchanged for this long, if it hasn't yet.
    pub(super) fn quiet_at(&self, patience: Duration) -> Option<i64> {
        let modified = self.entry.stat.modified;
        self.is_recent(modified, patience).then(|| modified.saturating_add(patience.as_nanos() as i64))
    }

    /// A time in the future is another machine's clock, and counts by its distance so that nothing waits forever.
    fn is_recent(&self, time: i64, within: Duration) -> bool {
        self.now.is_some_and(|now| u128::from(now.abs_diff(time)) < within.as_nanos())
    }

    /// Notes that the file is consumed up to `position`.
    pub fn record(&self, position: Position, state: State, advance: &mut Advance) {
        let finished = matches!(state, State::Done | State::Waits(_));
        for (twin, end) in &self.twins {
            let position = if end.length < position.length { *end } else { position };
            if twin.may_record(position, finished) {
                twin.set_mark(position, self.lineage, State::More, advance);
            }
        }
        if self.may_record(position, finished) {
            self.set_mark(position, self.lineage, state, advance);
        }
    }

    fn may_record(&self, position: Position, finished: bool) -> bool {
        position.reach() >= self.floor.reach() && (finished || !self.all_or_nothing)
    }

    pub(super) fn set_mark(&self, position: Position, lineage: u64, state: State, advance: &mut Advance) {
        let stat = self.entry.stat;
        let trusted = !self.is_recent(stat.modified, TICK) && !self.is_recent(stat.touched, TICK);
        let mark = Mark { position, lineage, state, stat, trusted, grew: self.grew };
        advance.0.insert(file_key(self.name()), Some(mark.encode()));
    }
}
