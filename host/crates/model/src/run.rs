//! The record of a run, and its log.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Error, Tally};

/// A run's number within its state.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd, Serialize)]
pub struct RunId(pub i64);

impl std::fmt::Display for RunId {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

/// What a run delivers.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunKind {
    /// Rows past the cursor.
    Sync,
    /// Rows that the cursor has passed.
    Backfill,
}

/// How a run stands.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunStatus {
    /// Under way.
    Running,
    /// Everything that was due has been delivered or set aside.
    Succeeded,
    /// It ended between two windows, as for a pause, a cancel, a new config or a shutdown.
    Yielded,
    /// It stopped with an error. What it delivered before that stands.
    Failed,
    /// Its process ended first. The next run settles what it left.
    Interrupted,
}

/// One run of one pipeline.
#[derive(Clone, Debug, Serialize)]
pub struct Run {
    /// Its number.
    pub id: RunId,
    /// The pipeline's name.
    pub pipeline: String,
    /// What it delivers.
    pub kind: RunKind,
    /// How it stands.
    pub status: RunStatus,
    /// When it began.
    pub started_at: Timestamp,
    /// When it ended.
    pub finished_at: Option<Timestamp>,
    /// What it read and sent, in windows that were committed.
    #[serde(flatten)]
    pub tally: Tally,
    /// The rows that the destination added or changed; fewer than were sent where it merged or already had them.
    pub rows_written: u64,
    /// The bytes that the warehouse billed.
    pub bytes_billed: u64,
    /// Why it failed.
    pub error: Option<Error>,
}

/// How much a log line matters.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    /// Detail for someone who is debugging.
    Debug,
    /// Normal progress.
    Info,
    /// Something that the operator should know.
    Warn,
    /// Why a run failed.
    Error,
}

/// A line of a run's log.
#[derive(Clone, Debug, Serialize)]
pub struct LogLine {
    /// When it was written.
    pub at: Timestamp,
    /// How much it matters.
    pub level: Level,
    /// What it says.
    pub message: String,
}
