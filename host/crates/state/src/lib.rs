//! Tailrace's store: cursors, windows, runs, rows set aside and encrypted secrets.
//!
//! Each operation is one transaction, in SQL that keeps to what SQLite and PostgreSQL share.

mod ids;
mod keys;
mod lease;
mod migrations;
mod rejects;
mod runs;
mod secrets;
mod sql;
mod standings;
mod store;
mod totals;
mod windows;

pub use ids::{digest, random_id};
pub use keys::Keys;
pub use lease::{Lease, Lock};
pub use rejects::{SetAside, StoredReject};
pub use runs::{Ending, Revision};
pub use secrets::{Rotation, SecretEntry};
pub use store::Store;
pub use totals::Day;
pub use windows::{Credit, Progress};
