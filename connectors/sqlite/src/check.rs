//! The connection test.

use tailrace_sdk::{Error, Result, sqlite, unique_id};

use crate::config::Config;
use crate::sql::run as run_sql;

pub const STEPS: &[&str] = &["open", "write"];

pub fn run(config: &Config, step: &str) -> Result<String> {
    match step {
        "open" => {
            sqlite::execute("SELECT count(*) FROM sqlite_schema", &[])?;
            Ok(format!("{} is a SQLite database", config.path))
        }
        "write" => {
            run_sql("BEGIN IMMEDIATE")?;
            run_sql(&format!("CREATE TABLE tailrace_check_{} AS SELECT 1 AS probe", unique_id()))?;
            run_sql("ROLLBACK")?;
            Ok("created a table with a row, and rolled it back".into())
        }
        _ => Err(Error::bug(format!("no step is called {step}"))),
    }
}
