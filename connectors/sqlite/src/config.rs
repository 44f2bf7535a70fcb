//! A connection's settings.

use schemars::JsonSchema;
use serde::Deserialize;
use tailrace_sdk::{Capabilities, Encoding, Error, Result, WriteMode};

/// A SQLite database on this machine.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Config {
    /// The database file, which is created if need be.
    pub path: String,
}

impl Config {
    pub fn capabilities(&self) -> Result<Capabilities> {
        if self.path.trim().is_empty() || self.path == ":memory:" {
            return Err(Error::config("`path` must name a file").remedy("For example: path = \"warehouse.db\""));
        }
        Ok(Capabilities {
            origins: Vec::new(),
            credentials: Vec::new(),
            sqlite: Some(self.path.clone()),
            direct_modes: vec![WriteMode::Append, WriteMode::Merge, WriteMode::InsertMissing, WriteMode::Replace],
            staged_modes: Vec::new(),
            encoding: Encoding::ArrowIpc,
            max_partitions: None,
            max_daily_commits: None,
        })
    }
}
