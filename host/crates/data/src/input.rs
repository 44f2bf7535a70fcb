//! A pipeline's source, of any kind, ready to be asked.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tailrace_model::{
    Advance, Bucket, Cursor, Database, Error, Files, Query, Relation, Result, Rows, Scope, Shape, SourceId, Span,
    WriteMode,
};

use crate::files::{self, Source};
use crate::read::Feed;
use crate::shape::Rules;

/// Where a pipeline's records come from.
#[derive(Clone)]
pub enum Input {
    /// Files on this machine, or in a bucket.
    Files(Files, Option<Arc<dyn Bucket>>),
    /// A database's rows.
    Database(Arc<dyn Database>, Relation),
}

/// What a source holds past a cursor.
pub struct Survey {
    pub(crate) feed: Feed,
    overlaps: bool,
    upkeep: Advance,
    held: Vec<Error>,
    notices: Vec<String>,
    matched_files: Option<usize>,
    pause: Option<Duration>,
}

impl Input {
    /// Asks a database for its columns, and chooses those that the shape needs.
    pub fn database(database: Arc<dyn Database>, query: &Query, shape: &Shape, mode: WriteMode) -> Result<Self> {
        let relation = crate::relation::choose(&database.columns(&query.rows)?, query, shape, mode)?;
        Ok(Self::Database(database, relation))
    }

    /// What tells this source from another.
    pub fn id(&self) -> SourceId {
        match self {
            Self::Files(files, None) => SourceId::Files(files.pattern.clone()),
            Self::Files(files, Some(_)) => SourceId::Files(format!("{} in a bucket", files.pattern)),
            Self::Database(database, Relation { rows: Rows::Table(rows) | Rows::Query(rows), cursor, .. }) => {
                let rows = rows.split_whitespace().collect::<Vec<_>>().join(" ");
                SourceId::Rows(format!("`{rows}` by {cursor} at {}", database.address()))
            }
        }
    }

    /// Finds what there is to read. A file that is as the cursor last saw it costs one `stat`.
    ///
    /// Past [`Scope::New`], every row that the files still hold is to be read, once however many copies of its file
    /// there are. The advances of that read leave the cursor as a full delivery would, and never take it back.
    pub fn survey(&self, cursor: &Cursor, scope: Scope, now: Timestamp) -> Result<Survey> {
        match self {
            Self::Files(files, bucket) => {
                let overlaps = scope != Scope::New;
                let found = files::find(Source::new(files, bucket.as_ref())?, files.rewritten, cursor, overlaps, now)?;
                let files::Found { source, tasks, upkeep, held, notices, matched_files, pause } = found;
                let (feed, matched_files) = (Feed::files(source, tasks), Some(matched_files));
                Ok(Survey { feed, overlaps, upkeep, held, notices, matched_files, pause })
            }
            Self::Database(database, relation) => {
                let plan = database.plan(relation, cursor, scope)?;
                let (feed, overlaps) = (Feed::scan(plan.scan, &relation.rows), plan.overlaps || scope != Scope::New);
                Ok(Survey {
                    feed,
                    overlaps,
                    upkeep: plan.upkeep,
                    held: Vec::new(),
                    notices: plan.notices,
                    matched_files: None,
                    pause: None,
                })
            }
        }
    }

    /// A cursor that leaves history to backfill. A database's stands at `start`, or else now. Files have no order in
    /// time, so theirs stands past all that they hold.
    pub fn begin(&self, shape: &Shape, start: Option<Timestamp>, now: Timestamp) -> Result<Advance> {
        if let Self::Database(database, relation) = self {
            return database.begin(relation, start);
        }
        let Survey { mut feed, upkeep: mut advance, mut held, .. } =
            self.survey(&Cursor::default(), Scope::New, now)?;
        let rules = Rules::new(shape, WriteMode::Append, now)?;
        while let Some(block) = feed.next(&rules, u64::MAX)? {
            block.pass(&mut advance, &mut Vec::new(), &mut held);
        }
        out_of_reach(held).map(|_| advance)
    }

    /// The rows that the cursor has passed, or at least those of them within `span`, and warnings about the rest.
    pub(crate) fn passed(&self, cursor: &Cursor, span: Option<Span>, now: Timestamp) -> Result<(Feed, Vec<String>)> {
        match self {
            Self::Database(database, relation) => {
                Ok((Feed::scan(Some(database.history(relation, cursor, span)?), &relation.rows), Vec::new()))
            }
            Self::Files(files, bucket) => {
                let found = files::find(Source::new(files, bucket.as_ref())?, files.rewritten, cursor, true, now)?;
                let tasks = found.tasks.into_iter().filter_map(files::Task::passed_part).collect();
                Ok((Feed::files(found.source, tasks), out_of_reach(found.held)?))
            }
        }
    }
}

/// A damaged file is a warning, as its sound part can still be read. One that can't be reached may hold anything.
fn out_of_reach(faults: Vec<Error>) -> Result<Vec<String>> {
    let is_damage = |fault: &Error| fault.kind == tailrace_model::ErrorKind::Data;
    faults.into_iter().map(|fault| if is_damage(&fault) { Ok(fault.message) } else { Err(fault) }).collect()
}

impl Survey {
    /// Whether there is nothing to read.
    pub fn is_empty(&self) -> bool {
        self.feed.is_exhausted()
    }

    /// Whether some of the rows may be delivered already. They must then be read as one window.
    pub fn overlaps(&self) -> bool {
        self.overlaps
    }

    /// Changes to the cursor that are safe with no delivery, such as renames. Store them before or with the first
    /// window's advance, which takes precedence.
    pub fn upkeep(&self) -> &Advance {
        &self.upkeep
    }

    /// One error for each file that is not being read: of kind [`Held`](tailrace_model::ErrorKind::Held) where its
    /// delivered content has changed, and of another where it is damaged or can't be opened. Other files still flow.
    pub fn held(&self) -> &[Error] {
        &self.held
    }

    /// Lines for the log, such as that a last line waits.
    pub fn notices(&self) -> &[String] {
        &self.notices
    }

    /// How long to wait before another survey, so that a file saved a moment ago keeps no last row back.
    pub fn pause(&self) -> Option<Duration> {
        self.pause
    }

    /// How many files the pattern matched, with the rotations of them that are followed; `None` for a database.
    pub fn matched_files(&self) -> Option<usize> {
        self.matched_files
    }
}
