//! Tailrace's Wasm sandbox, egress and credentials.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use secrecy::SecretString;
use tailrace_model::{Capabilities, Description, Destination, Error, Grant, Level, Limits, Network, Result};

/// Where a connector's log lines go.
pub type Log = Arc<dyn Fn(Level, &str) + Send + Sync>;

/// Loads connectors.
#[derive(Clone)]
pub struct Sandbox;

impl Sandbox {
    /// A sandbox under these rules.
    pub fn new(_cache_dir: Option<PathBuf>, _limits: Limits, _network: Network) -> Result<Sandbox> {
        Ok(Self)
    }

    /// Compiles a component.
    pub async fn load(&self, _wasm: &[u8]) -> Result<Connector> {
        Err(Error::bug("this build has no sandbox"))
    }

    /// Posts JSON from the host itself, and returns the status.
    pub async fn post_json(&self, _url: &SecretString, _body: &serde_json::Value) -> Result<u16> {
        Err(Error::bug("this build has no sandbox"))
    }
}

/// A compiled connector.
#[derive(Clone)]
pub struct Connector(String, Description);

impl Connector {
    /// The component's SHA-256, in hex.
    pub fn digest(&self) -> &str {
        &self.0
    }

    /// What the connector says about itself.
    pub fn description(&self) -> &Description {
        &self.1
    }

    /// Checks one connection's settings.
    pub async fn configure(&self, _settings: Settings) -> Result<Connection> {
        Err(Error::bug("this build has no sandbox"))
    }
}

/// One connection's settings.
pub struct Settings {
    /// The config, without its secret fields.
    pub config: serde_json::Map<String, serde_json::Value>,
    /// The secrets, by field.
    pub secrets: BTreeMap<String, SecretString>,
    /// The config file's folder.
    pub base: PathBuf,
    /// What the connection may reach.
    pub grant: Grant,
    /// Folders in which no SQLite file may be granted.
    pub protected: Vec<PathBuf>,
}

/// A configured connection.
#[derive(Clone)]
pub struct Connection(Capabilities);

impl Connection {
    /// What the connection offers.
    pub fn capabilities(&self) -> &Capabilities {
        &self.0
    }

    /// Starts a fresh instance of the connector.
    pub async fn open(&self, _log: Log) -> Result<Box<dyn Destination>> {
        Err(Error::bug("this build has no sandbox"))
    }
}
