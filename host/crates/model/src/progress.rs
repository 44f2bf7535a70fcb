//! What the store remembers of a delivery: where a pipeline table stands, and the windows that are under way.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Advance, Nonce, Scope, Slot, Span, Tally, WriteMode};

/// Where one pipeline table stands at its destination.
#[derive(Clone, Debug, Eq, PartialEq, Serialize, Deserialize)]
pub struct Position {
    /// The table that the cursor speaks of.
    pub target: Target,
    /// The source that the cursor speaks of.
    pub source: SourceId,
    /// The next slot of this state's own series.
    pub slot: Slot,
    /// How many slots of the table's lineage, the series that all states share, are known to be taken.
    pub lineage: u64,
    /// Whether the next commit takes a lineage slot, which tells other states that this one has written.
    pub claim: bool,
    /// What the next sync reads. Past [`Scope::New`], appending could double rows, so only missing ones are added.
    pub scope: Scope,
    /// When the table last agreed with the cursor.
    pub confirmed_at: Timestamp,
    /// How many rows this state has sent.
    pub rows: u64,
}

/// One making of one table.
#[derive(Clone, Debug, Eq, PartialEq, Serialize, Deserialize)]
pub struct Target {
    /// The table's full name.
    pub address: String,
    /// A value that changes when the table is dropped and made again.
    pub generation: String,
    /// A digest of the settings that led to it. While it stays the same, an idle run needs no request.
    pub settings: String,
}

/// What tells one source from another.
#[derive(Clone, Debug, Eq, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SourceId {
    /// Files, by their pattern. They are known by their content, so their cursor holds under any pattern.
    Files(String),
    /// A database's rows and their cursor column. Their cursor holds for nothing else.
    Rows(String),
}

impl std::fmt::Display for SourceId {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (Self::Files(name) | Self::Rows(name)) = self;
        f.write_str(name)
    }
}

/// One read of a source range, bound for one slot.
#[derive(Clone, Debug, Eq, PartialEq, Serialize, Deserialize)]
pub struct Window {
    /// Names this read.
    pub nonce: Nonce,
    /// The slot that it will try to take.
    pub slot: Slot,
    /// What it is read for.
    pub purpose: Purpose,
    /// How it changes the table.
    pub mode: WriteMode,
    /// Whether its rows are staged before they are committed.
    pub staged: bool,
    /// The digest of the config revision by which it is read.
    pub revision: String,
    /// When it was planned.
    pub planned_at: Timestamp,
}

/// What a window is read for.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    /// To deliver these rows, and move the cursor.
    Sync(Scope),
    /// For the backfill of this number.
    Backfill(u64),
}

/// What a finished read holds. It is stored before the read can be committed, so crediting it needs no source.
#[derive(Clone, Debug, Eq, PartialEq, Serialize, Deserialize)]
pub struct Seal {
    /// How the cursor moves if this read wins its slot.
    pub advance: Advance,
    /// In a backfill, the times that it covers.
    pub covered: Option<Span>,
    /// Its counts.
    pub tally: Tally,
}
