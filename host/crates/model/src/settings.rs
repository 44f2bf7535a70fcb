//! The operator's rules for connectors: how much they may use, and what they may reach.

use std::path::PathBuf;
use std::time::Duration;

use secrecy::SecretString;
use serde::{Deserialize, Serialize};

/// What one open connection may use.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Limits {
    /// The connector's own memory, in bytes. The chunks that it holds count against a budget of the same size.
    pub memory: u64,
    /// Time spent running the connector's code, per call.
    pub cpu_time: Duration,
    /// All time in one call, waiting included.
    pub wall_time: Duration,
    /// The bytes of one HTTP response or query result.
    pub response_size: u64,
    /// The bytes that it may log; the rest is dropped.
    pub log_size: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            memory: 256 << 20,
            cpu_time: Duration::from_secs(60),
            wall_time: Duration::from_secs(6 * 3600),
            response_size: 32 << 20,
            log_size: 1 << 20,
        }
    }
}

/// How requests leave the host.
#[derive(Clone, Debug)]
pub struct Network {
    /// An HTTP proxy's URL, which may hold a password. Loopback origins bypass it.
    pub proxy: Option<SecretString>,
    /// A PEM file of certificates to trust besides the system's.
    pub ca_file: Option<PathBuf>,
    /// Whether a host name may resolve to a private address.
    pub allow_private: bool,
    /// The longest that one request may take.
    pub request_timeout: Duration,
}

impl Default for Network {
    fn default() -> Self {
        Self { proxy: None, ca_file: None, allow_private: false, request_timeout: Duration::from_secs(300) }
    }
}

/// What a connection may reach.
#[derive(Clone, Debug, Eq, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Grant {
    /// Whatever the connector derives from its config. Only for bundled connectors.
    Requested,
    /// No more than the operator listed.
    Listed {
        /// Origins, such as `https://api.example.com`.
        origins: Vec<String>,
        /// A SQLite database, relative to the config file.
        sqlite: Option<String>,
    },
}
