//! What the tests share: a project in a scratch folder, its warehouse, and rows to send.

mod database;
mod library;
mod project;
mod rows;
mod server;
mod stand_in;
mod webhook;

pub use database::Database;
pub use library::Clock;
pub use project::{Kind, Project, Ran};
pub use rows::{Random, append, event_at, events, noise};
pub use server::{Server, eventually};
pub use stand_in::BigQuery;
pub use webhook::Webhook;

/// Makes one test per warehouse of each named function, which takes a [`Kind`].
macro_rules! on_each_warehouse {
    ($($name:ident),* $(,)?) => {
        mod sqlite { $(#[test] fn $name() { super::$name(crate::harness::Kind::Sqlite) })* }
        mod bigquery { $(#[test] fn $name() { super::$name(crate::harness::Kind::BigQuery) })* }
    };
}
pub(crate) use on_each_warehouse;

/// A value that `tests/run` provides. Without it the test fails; it is never skipped.
pub fn provided(variable: &str) -> String {
    std::env::var(variable).unwrap_or_else(|_| panic!("{variable} is not set: run the tests with tests/run"))
}
