//! What the store remembers of a pipeline apart from its cursor: its lifecycle, health and backfill.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Error, ErrorKind, Span};

/// How a pipeline stands.
#[derive(Clone, Debug, Eq, PartialEq, Serialize, Deserialize)]
pub struct Standing {
    /// Where it is in its life.
    pub lifecycle: Lifecycle,
    /// When it was first seen. Intervals count from here.
    pub created_at: Timestamp,
    /// When the last sync that caught up began. It has served every trigger up to then.
    pub synced_at: Option<Timestamp>,
    /// What has gone wrong since a run last succeeded.
    pub failure: Option<Failure>,
    /// What the last alert said of it.
    pub announced: Option<Announcement>,
    /// Its latest backfill.
    pub backfill: Option<Backfill>,
    /// Its counts since it was created.
    pub totals: Totals,
}

/// Where a pipeline is in its life.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Lifecycle {
    /// It has not run yet.
    Created,
    /// It runs when due.
    Running,
    /// It waits to be resumed.
    Paused,
    /// It has ended for good.
    Stopped,
}

/// A series of failed runs.
#[derive(Clone, Debug, Eq, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    /// How many have failed in a row.
    pub count: u32,
    /// When the last began.
    pub at: Timestamp,
    /// Why the last failed.
    pub error: Error,
    /// When to try again, if not just at the next trigger.
    pub retry_at: Option<Timestamp>,
}

/// An alert that was sent about a pipeline.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize, Deserialize)]
pub struct Announcement {
    /// What it said.
    pub condition: Condition,
    /// When it was sent.
    pub at: Timestamp,
}

/// What an alert can say of a pipeline.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Condition {
    /// It delivers again.
    Well,
    /// It is behind its schedule.
    Late,
    /// Its runs fail.
    Failing,
}

/// A request to deliver rows that the cursor has passed, and how far that has come.
#[derive(Clone, Debug, Eq, PartialEq, Serialize, Deserialize)]
pub struct Backfill {
    /// Its number within its pipeline.
    pub id: u64,
    /// How it stands.
    pub status: BackfillStatus,
    /// The times to cover; every row if `None`.
    pub span: Option<Span>,
    /// Whether each window takes the place of the table's rows in it.
    pub replace: bool,
    /// Whether replacing may remove rows that the source no longer has.
    pub allow_loss: bool,
    /// The end of the last finished window, in microseconds since 1970.
    pub done_until: Option<i64>,
    /// The rows that it has added or changed.
    pub rows_written: u64,
}

/// How a backfill stands.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BackfillStatus {
    /// It is under way, or waits for a run. Incremental sync waits for it.
    Active,
    /// Every window is finished.
    Done,
    /// The operator ended it.
    Cancelled,
    /// It met an error that no retry would mend.
    Failed,
}

/// Counts over some time.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Totals {
    /// Runs that succeeded.
    pub succeeded: u64,
    /// Runs that failed.
    pub failed: u64,
    /// Rows sent.
    pub rows: u64,
    /// Rows set aside.
    pub rejected: u64,
    /// Encoded bytes sent.
    pub bytes_sent: u64,
    /// Bytes that the warehouse billed.
    pub bytes_billed: u64,
}

impl Standing {
    /// A pipeline that has just been declared.
    pub fn new(created_at: Timestamp) -> Self {
        Self {
            lifecycle: Lifecycle::Created,
            created_at,
            synced_at: None,
            failure: None,
            announced: None,
            backfill: None,
            totals: Totals::default(),
        }
    }

    /// Whether it may run.
    pub fn is_live(&self) -> bool {
        matches!(self.lifecycle, Lifecycle::Created | Lifecycle::Running)
    }

    /// The backfill that its next run works on, if any.
    pub fn active_backfill(&self) -> Option<&Backfill> {
        self.backfill.as_ref().filter(|backfill| backfill.status == BackfillStatus::Active)
    }

    /// Ends the backfill of this number, if it is active.
    pub fn end_backfill(&mut self, id: u64, status: BackfillStatus) {
        if let Some(backfill) = &mut self.backfill
            && (backfill.id, backfill.status) == (id, BackfillStatus::Active)
        {
            backfill.status = status;
        }
    }

    /// Has a failing pipeline tried again at once, since someone may have mended it. A quota can't be hurried.
    pub fn nudge(&mut self, now: Timestamp) {
        if let Some(failure) = self.failure.as_mut().filter(|failure| failure.error.kind != ErrorKind::Quota) {
            failure.retry_at = Some(now);
        }
    }
}

impl Totals {
    /// Adds another's counts to these.
    pub fn add(&mut self, other: &Self) {
        self.succeeded += other.succeeded;
        self.failed += other.failed;
        self.rows += other.rows;
        self.rejected += other.rejected;
        self.bytes_sent += other.bytes_sent;
        self.bytes_billed += other.bytes_billed;
    }
}
