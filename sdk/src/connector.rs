//! The trait that a connector implements.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use crate::{Capabilities, Change, Error, Receipt, Result, ResultSet, Rows, Slot, Table, TableState};

/// Where a commit's rows are.
pub enum Payload {
    /// In this stream.
    Direct(Rows),
    /// In the stage of the change's nonce, which must still hold this many rows.
    Staged(u64),
}

/// An open connection to a warehouse.
///
/// Any call may be cut short by a crash and be made again by another process, so whatever matters must be kept in the
/// warehouse and not in `self`. Rows land exactly once because of one rule: **a slot takes at most one commit, and
/// remembers that commit's nonce.**
pub trait Connector: Sized + 'static {
    /// A connection's settings. Its doc comments become the help text, and its [`Secret`](crate::Secret) and
    /// [`ServiceAccount`](crate::ServiceAccount) fields stay in the host.
    type Config: DeserializeOwned + JsonSchema;

    /// A short lower-case name.
    const NAME: &str;
    /// The connector's own version.
    const VERSION: &str;
    /// The steps of [`check`](Self::check), in order. A failure to configure is reported as the first.
    const CHECK_STEPS: &[&str];

    /// Checks the settings, and says what the connection needs and offers. It has access to nothing.
    fn configure(config: &Self::Config) -> Result<Capabilities>;

    /// Opens a connection whose settings have passed [`configure`](Self::configure).
    fn open(config: Self::Config) -> Result<Self>;

    /// Runs one step of the connection test, leaves nothing behind, and says what it found.
    fn check(&mut self, step: &str) -> Result<String>;

    /// Finds the table, making it first if `create` is set. A table of another shape is a config error.
    fn prepare_table(&mut self, table: &Table, create: bool) -> Result<Option<TableState>>;

    /// Stores rows where readers can't see them. Called only for the connection's staged modes.
    fn stage(&mut self, _table: &Table, _nonce: &str, _rows: Rows) -> Result<()> {
        Err(Error::bug("this connector doesn't stage rows"))
    }

    /// Makes the change, durably and all at once, unless its slot is taken. Returns what then holds the slot.
    fn commit(&mut self, change: &Change, payload: Payload) -> Result<Receipt>;

    /// Says what holds a slot, waiting for a commit that is under way.
    fn outcome(&mut self, slot: &Slot) -> Result<Option<Receipt>>;

    /// Removes whatever was staged under a nonce, if anything.
    fn discard(&mut self, _nonce: &str) -> Result<()> {
        Ok(())
    }

    /// Runs the operator's own SQL.
    fn query(&mut self, _sql: &str) -> Result<ResultSet> {
        Err(Error::config(format!("the {} connector can't run queries", Self::NAME)))
    }
}
