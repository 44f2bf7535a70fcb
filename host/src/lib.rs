//! Tailrace exports events and user profiles to data warehouses, exactly once, through sandboxed connectors.
//!
//! ```no_run
//! # async fn export() -> tailrace::Result<()> {
//! let config = tailrace::Config::read("tailrace.toml".as_ref())?;
//! let engine = tailrace::Engine::new(config, tailrace::host())?;
//! let outcome = engine.run("events", &tailrace::RunOptions::default()).await?;
//! println!("{outcome:?}");
//! # Ok(())
//! # }
//! ```

use std::path::PathBuf;
use std::sync::Arc;

pub use tailrace_engine::config::{Config, Problem};
pub use tailrace_engine::*;
pub use tailrace_model as model;
pub use tailrace_model::{Error, ErrorKind, Result};
pub use tailrace_server as server;

const NATIVES: &[model::Native] = &[tailrace_postgres::POSTGRES, tailrace_buckets::S3, tailrace_buckets::GCS];

/// The usual surroundings of an [`Engine`]: the bundled connectors and sources, the system clock, and the folders and master key
/// that the environment names.
pub fn host() -> Host {
    let keys = Keys {
        given: variable("TAILRACE_MASTER_KEY").map(|key| key.to_string_lossy().into_owned().into()),
        folder: folder("TAILRACE_KEY_DIR", "XDG_CONFIG_HOME", ".config", "tailrace/keys"),
    };
    let cache = folder("TAILRACE_CACHE_DIR", "XDG_CACHE_HOME", ".cache", "tailrace");
    Host { bundled: tailrace_bundled::CONNECTORS, natives: NATIVES, cache, keys, clock: Arc::new(jiff::Timestamp::now) }
}

fn folder(own: &str, xdg: &str, in_home: &str, name: &str) -> Option<PathBuf> {
    let shared = || variable(xdg).or_else(|| Some(std::env::home_dir()?.join(in_home)));
    variable(own).or_else(|| Some(shared()?.join(name)))
}

fn variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}
