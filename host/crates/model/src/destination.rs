//! A destination as the engine sees it. `wit/connector.wit` states what each call promises.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::{Encoding, Result, RowStream, Span, Table, WriteMode};

/// What a connector says about itself.
#[derive(Clone, Debug, Serialize)]
pub struct Description {
    /// A short lower-case name.
    pub name: String,
    /// The connector's own version.
    pub version: String,
    /// The JSON Schema of a connection's config.
    pub config_schema: serde_json::Value,
    /// The config fields that hold secrets.
    pub secrets: Vec<SecretField>,
    /// The names of the steps of the connection test.
    pub check_steps: Vec<String>,
}

/// A config field whose value is a secret.
#[derive(Clone, Debug, Serialize)]
pub struct SecretField {
    /// The field's name.
    pub name: String,
    /// Its form.
    pub kind: SecretKind,
}

/// The form of a secret.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum SecretKind {
    /// Opaque text.
    Text,
    /// A JSON service-account key.
    ServiceAccount,
}

/// What one connection offers.
#[derive(Clone, Debug)]
pub struct Capabilities {
    /// The modes in which a commit takes the rows itself.
    pub direct_modes: Vec<WriteMode>,
    /// The modes in which rows are staged first.
    pub staged_modes: Vec<WriteMode>,
    /// The encoding that it wants.
    pub encoding: Encoding,
    /// The most day partitions that one append may touch.
    pub max_partitions: Option<u32>,
    /// The most commits that one table takes in a day.
    pub max_daily_commits: Option<u32>,
}

/// A place in the order of commits. A destination accepts at most one commit per slot.
#[derive(Clone, Debug, Eq, PartialEq, Serialize, Deserialize)]
pub struct Slot {
    /// Names the series: 32 lower-case hex digits.
    pub series: String,
    /// The position in it.
    pub sequence: u64,
}

/// Names one read of a window: 32 random lower-case hex digits.
#[derive(Clone, Debug, Eq, PartialEq, Serialize, Deserialize)]
pub struct Nonce(pub String);

/// A table that exists.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct TableState {
    /// Its full name.
    pub address: String,
    /// A value that changes when the table is dropped and made again.
    pub generation: String,
    /// Whether it is known to hold no rows.
    pub empty: bool,
}

/// One atomic change to a table.
#[derive(Clone, Debug)]
pub struct Change {
    /// The table.
    pub table: Table,
    /// How it changes.
    pub mode: WriteMode,
    /// The slot that the change must take.
    pub slot: Slot,
    /// The read that supplies the rows.
    pub nonce: Nonce,
    /// Under replace, the rows to replace. Under a staged insert-missing, bounds that hold every row.
    pub span: Option<Span>,
    /// Under replace, whether to refuse if any key would be left with fewer rows than it has.
    pub lossless: bool,
    /// Under replace, the stamp of rows that had none, which gives way to that of the rows that they replace.
    pub stamped_at: Option<i64>,
}

/// Where a commit's rows are.
pub enum Payload {
    /// In this stream.
    Direct(Box<dyn RowStream>),
    /// In the stage of the change's nonce, which must still hold this many rows.
    Staged(u64),
}

/// What holds a slot.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Receipt {
    /// The nonce of the commit that took it; empty if that can't be read.
    pub nonce: Nonce,
    /// How many rows that commit added or changed, if known.
    pub rows: Option<u64>,
    /// The bytes that the warehouse billed for it.
    pub bytes_billed: u64,
}

/// The rows that a query returned.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ResultSet {
    /// The column names.
    pub columns: Vec<String>,
    /// The rows: nulls, booleans, numbers and text.
    pub rows: Vec<Vec<serde_json::Value>>,
}

/// An open connection to a warehouse.
#[async_trait]
pub trait Destination: Send {
    /// Runs one step of the connection test, and says what it found.
    async fn check(&mut self, step: &str) -> Result<String>;

    /// Finds the table, making it first if `create` is set.
    async fn prepare_table(&mut self, table: &Table, create: bool) -> Result<Option<TableState>>;

    /// Stores rows where readers can't see them.
    async fn stage(&mut self, table: &Table, nonce: &Nonce, rows: Box<dyn RowStream>) -> Result<()>;

    /// Makes the change unless its slot is taken, and returns what then holds the slot.
    async fn commit(&mut self, change: &Change, payload: Payload) -> Result<Receipt>;

    /// Says what holds a slot. `None` is no promise that a commit under way won't land.
    async fn outcome(&mut self, slot: &Slot) -> Result<Option<Receipt>>;

    /// Removes whatever was staged under a nonce.
    async fn discard(&mut self, nonce: &Nonce) -> Result<()>;

    /// Runs the operator's own SQL.
    async fn query(&mut self, sql: &str) -> Result<ResultSet>;
}
