//! Sources that the host reaches itself, since their protocol is not a connector's: databases and buckets.
//!
//! Every call here blocks. It is made on a blocking thread of a Tokio runtime, and the value may be dropped on any.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use arrow_array::RecordBatch;
use jiff::Timestamp;
use secrecy::SecretString;
use serde::{Deserialize, Serialize};

use crate::{Advance, Cursor, Description, Network, Result, Scope, Span};

/// A kind of source connection that is built into the host.
#[derive(Clone, Copy)]
pub struct Native {
    /// Its name in a config, the schema of its settings, its secrets and the steps of its test.
    pub describe: fn() -> Description,
    /// Checks one connection's settings. It sends nothing: a connection is made when it is first needed.
    pub open: Opener,
}

/// How a [`Native`] source is opened, which also says what it holds.
#[derive(Clone, Copy)]
pub enum Opener {
    /// It holds tables.
    Database(fn(Access) -> Result<Arc<dyn Database>>),
    /// It holds files.
    Bucket(fn(Access) -> Result<Arc<dyn Bucket>>),
}

/// One connection's settings, which fit its schema.
pub struct Access {
    /// The settings that are not secret.
    pub config: serde_json::Map<String, serde_json::Value>,
    /// The secrets, by field.
    pub secrets: BTreeMap<String, SecretString>,
    /// The folder at which relative paths start.
    pub base: PathBuf,
    /// How HTTP requests leave the host.
    pub network: Network,
}

/// A store of objects.
pub trait Bucket: Send + Sync {
    /// Runs one step of the connection test, and says what it found.
    fn check(&self, step: &str) -> Result<String>;

    /// The objects under a folder, which is empty or ends in `/`; with `deep`, those in the folders below it too.
    fn list(&self, folder: &str, deep: bool) -> Result<Vec<Object>>;

    /// Reads an object as it was listed, in flat memory, resuming after a broken connection or a long pause. Opening
    /// or reading fails with `NotFound` once it has been replaced or deleted, and otherwise with an error that wraps
    /// an [`Error`](crate::Error).
    fn read(&self, object: &Object) -> io::Result<Box<dyn Read + Send>>;
}

/// An object in a listing.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Object {
    /// Its whole key, as its writer spelled it.
    pub key: String,
    /// Its length in bytes.
    pub size: u64,
    /// When it was written.
    pub modified: Timestamp,
    /// The entity tag, which changes with its content.
    pub tag: Option<String>,
}

/// A database whose rows are read in the order of a cursor column.
pub trait Database: Send + Sync {
    /// Runs one step of the connection test, and says what it found.
    fn check(&self, step: &str) -> Result<String>;

    /// What tells this database from another, and holds no secret. It needs no connection.
    fn address(&self) -> String;

    /// The names of the columns.
    fn columns(&self, rows: &Rows) -> Result<Vec<String>>;

    /// The cursor of a pipeline that leaves to backfill every row before `start`, or with `None`, before now.
    fn begin(&self, relation: &Relation, start: Option<Timestamp>) -> Result<Advance>;

    /// Finds what there is to read. An empty cursor stands before every row.
    fn plan(&self, relation: &Relation, cursor: &Cursor, scope: Scope) -> Result<Plan>;

    /// Reads, in any order, the rows that the cursor has passed. It may leave out those whose time is outside `span`.
    fn history(&self, relation: &Relation, cursor: &Cursor, span: Option<Span>) -> Result<Box<dyn Scan>>;

    /// Reads any `rows` rows, cheaply.
    fn sample(&self, relation: &Relation, rows: usize) -> Result<Box<dyn Scan>>;
}

/// Rows of a database, as the config names them.
#[derive(Clone, Debug, Eq, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rows {
    /// A table or view, perhaps with its schema.
    Table(String),
    /// The result of a query.
    Query(String),
}

/// What to read of a database. Its columns are spelled as [`Database::columns`] gives them.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Relation {
    /// The rows.
    pub rows: Rows,
    /// The columns to read. No other column's values may leave the database.
    pub fields: Vec<String>,
    /// The column by which sync advances. It need not be among `fields`.
    pub cursor: String,
    /// The column that alone gives the time by which backfill selects: an event's time, or a user's version.
    pub time: Option<String>,
    /// Whether rows are merged by key. If so, they are updated in place, and sending one again does no harm.
    pub merges: bool,
    /// The IANA zone of times that have none; UTC if `None`.
    pub timezone: Option<String>,
    /// How far the cursor stays behind what may still commit.
    pub settle: Duration,
    /// How far back from the cursor rows that appeared late are still looked for.
    pub recheck: Duration,
}

/// What a database holds past a cursor.
pub struct Plan {
    /// The rows to send, if there are any.
    pub scan: Option<Box<dyn Scan>>,
    /// Whether some of them may be delivered already. The scan is then one window, of which only the rows that the
    /// table lacks are added; so with each row it must hold every other passed row of the same millisecond of time.
    /// Another plan is made afterwards.
    pub overlaps: bool,
    /// Changes to the cursor that are safe with no delivery. They are stored before or with the first window.
    pub upkeep: Advance,
    /// Lines for the log, as warnings.
    pub notices: Vec<String>,
}

/// Rows on their way out of a database, in flat memory. Minutes may pass between two calls.
pub trait Scan: Send {
    /// The next rows, or `None` after the last.
    fn next(&mut self) -> Result<Option<Piece>>;
}

/// Up to 2,000 rows, of about a megabyte at most.
pub struct Piece {
    /// The rows. A text column whose field has the extension name `arrow.json` holds JSON.
    pub batch: RecordBatch,
    /// If a window may end after these rows, how the cursor moves from the previous such place. The last piece of a
    /// plan's scan has one, and may have no rows.
    pub advance: Option<Advance>,
}
