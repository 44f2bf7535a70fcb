//! The reading of one file, in any format: runs of records, and then how it ended.

use std::io;

use tailrace_model::{Advance, Error, ErrorKind, FileFormat, Result, printable};

use super::content::{Content, Stop, Trail, store_fault};
use super::mark::{Position, State};
use super::parquet::ParquetFile;
use super::source::Source;
use super::task::{LONG_QUIET, Task};
use super::text::TextFile;
use crate::format::Records;
use crate::shape::Rules;

/// What comes next in a file.
pub enum Step {
    Rows(Portion),
    End(Ending),
}

/// A run of a file's records, with its place in the file.
#[derive(Clone)]
pub struct Portion {
    pub records: Records,
    /// The position after the records.
    pub after: Position,
    /// In text, what precedes the records.
    pub(super) before: Option<Box<Trail>>,
}

impl Portion {
    /// The first `count` records, of which there must be one, and the rest.
    pub fn split(&self, count: usize) -> (Self, Self) {
        let (first, rest) = self.records.split(count);
        let mut between = self.before.clone();
        let middle = match (&first, &mut between) {
            (Records::Text(rows), Some(trail)) => {
                trail.extend(&rows.text);
                trail.position()
            }
            (Records::Arrow(rows), _) => Position { rows: rows.rows_before + count as u64, ..self.after },
            (Records::Text(_), None) => unreachable!("text is always read with its trail"),
        };
        (
            Self { records: first, after: middle, before: self.before.clone() },
            Self { records: rest, after: self.after, before: between },
        )
    }

    /// The records that end by `until`, if any do.
    fn up_to(self, until: Position) -> Option<Self> {
        let count = match (&self.records, &self.before) {
            _ if self.after.reach() <= until.reach() => return Some(self),
            (Records::Text(rows), Some(trail)) => {
                let room = until.length.saturating_sub(trail.position().length);
                // A last line may have been delivered before its line end was written.
                rows.extents.partition_point(|extent| (extent.range.start as u64) < room)
            }
            (Records::Arrow(rows), _) => until.rows.saturating_sub(rows.rows_before) as usize,
            (Records::Text(_), None) => 0,
        };
        (count > 0).then(|| self.split(count).0)
    }
}

/// How the reading of a file ended.
#[derive(Clone)]
pub struct Ending {
    state: State,
    /// How far it got; `None` leaves the file's mark as it is.
    position: Option<Position>,
    notices: Vec<String>,
    fault: Option<Box<Error>>,
}

impl Ending {
    pub(super) const UNFINISHED: &str = "its end may still be being written, and waits for a later run";

    pub(super) fn done() -> Self {
        Self { state: State::Done, position: None, notices: Vec::new(), fault: None }
    }

    pub(super) fn waits(until: i64) -> Self {
        Self { state: State::Waits(until), notices: vec![Self::UNFINISHED.into()], ..Self::done() }
    }

    pub(super) fn stuck(fault: Error) -> Self {
        Self { state: State::Stuck, fault: Some(fault.into()), ..Self::done() }
    }

    /// For a file that lacks its proper end: it waits while a writer may be at work, and is then reported.
    pub(super) fn cut(task: &Task, lacks: &str) -> Self {
        let fault =
            || Error::data(format!("it is cut short: {lacks}")).remedy("Replace it with the whole file, or remove it.");
        task.quiet_at(LONG_QUIET).map_or_else(|| Self::stuck(fault()), Self::waits)
    }

    pub(super) fn stopped(task: &Task, stop: &Stop) -> Self {
        match stop {
            Stop::Whole => Self::done(),
            Stop::Cut => Self::cut(task, "it ends in the middle of its compressed data"),
            Stop::Broken(cause) => Self::damaged(cause),
            Stop::Unreachable(fault) => Self::stuck(fault.clone()),
            Stop::Replaced => Self::changed(),
        }
    }

    pub(super) fn damaged(cause: impl std::fmt::Display) -> Self {
        Self::stuck(
            Error::data(format!("it can't be read: {cause}")).remedy("Replace it with a sound file, or remove it."),
        )
    }

    pub(super) fn unopened(error: &io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::NotFound => Self::changed(),
            _ => {
                Self::stuck(store_fault(error).unwrap_or_else(|| Error::system(format!("it can't be opened: {error}"))))
            }
        }
    }

    /// For a file that is no longer what the survey saw. The next survey will tell what it is.
    pub(super) fn changed() -> Self {
        let notices = vec!["it changed as it was about to be read, and waits for a later run".into()];
        Self { state: State::More, notices, ..Self::done() }
    }

    /// Records the ending in the file's mark, and reports it.
    pub fn settle(self, task: &Task, advance: &mut Advance, notices: &mut Vec<String>, held: &mut Vec<Error>) {
        if let Some(position) = self.position {
            task.record(position, self.state, advance);
        }
        notices.extend(self.notices.iter().map(|text| task.notice(text)));
        held.extend(self.fault.map(|fault| fault.within(printable(task.name()))));
    }
}

enum Body {
    Text(Box<TextFile>),
    Parquet(Box<ParquetFile>),
    Ended(Ending),
}

/// One file, being read from its task's start.
pub struct Reading {
    body: Body,
    reached: Position,
    notices: Vec<String>,
}

impl Reading {
    /// Opens the file. `rules` help to tell a CSV header from the titles above it.
    pub fn new(source: &Source, task: &Task, rules: Option<&Rules>) -> Self {
        let mut notices = Vec::new();
        let body = Content::open(source, &task.entry).map_err(|error| Ending::unopened(&error)).and_then(|content| {
            Ok(match content.format {
                FileFormat::Parquet => Body::Parquet(ParquetFile::open(source, task, content)?.into()),
                _ => Body::Text(TextFile::open(source, task, content, rules, &mut notices)?.into()),
            })
        });
        Self { body: body.unwrap_or_else(Body::Ended), reached: task.start, notices }
    }

    /// The next records, of about `budget` bytes where there are that many.
    pub fn next(&mut self, task: &Task, budget: usize) -> Step {
        let next: Result<Portion, Ending> = match &mut self.body {
            _ if task.until.is_some_and(|until| self.reached.reach() >= until.reach()) => Err(Ending::done()),
            Body::Text(file) => file.next(task, budget),
            Body::Parquet(file) => file.next(budget),
            Body::Ended(ending) => Err(ending.clone()),
        };
        match next {
            Ok(portion) => {
                self.reached = portion.after;
                let Some(until) = task.until else { return Step::Rows(portion) };
                portion.up_to(until).map_or_else(|| Step::End(Ending::done()), Step::Rows)
            }
            Err(mut ending) => {
                ending.position = (ending.state != State::More).then_some(self.reached);
                ending.notices.splice(..0, self.notices.drain(..));
                Step::End(ending)
            }
        }
    }

    /// A sync leaves the rest of a file for later, but a backfill has no later: it must have all that it was to read.
    pub fn require_whole(&self, task: &Task, ending: &Ending) -> Result<()> {
        if task.until.is_none() || ending.state == State::Done {
            return Ok(());
        }
        let fault = ending
            .fault
            .as_deref()
            .cloned()
            .unwrap_or_else(|| Error::new(ErrorKind::Retry, "it changed while it was read"));
        Err(fault.within(printable(task.name())))
    }

    /// What opening the file showed. If they are not taken here, they come with the ending.
    pub fn take_notices(&mut self) -> Vec<String> {
        std::mem::take(&mut self.notices)
    }

    /// How much of the task's weight has been read.
    pub fn progress(&self, task: &Task) -> u64 {
        let (size, weight) = (task.entry.stat.size, task.weight());
        match &self.body {
            Body::Text(file) => file.stored().saturating_sub(size - weight),
            Body::Parquet(file) => (weight as f64 * file.share_read()) as u64,
            Body::Ended(_) => weight,
        }
    }
}
