//! Tailrace's Wasm sandbox, egress and credentials.
//!
//! A [`Sandbox`] compiles a component into a [`Connector`]. One connection's [`Settings`] make that a [`Connection`],
//! which holds the grants and credentials, and opens any number of instances.

mod bindings;
mod cache;
mod connection;
mod connector;
mod convert;
mod credentials;
mod destination;
mod egress;
mod grant;
mod imports;
mod instance;
mod limits;
mod redact;
mod runtime;
mod sqlite;

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use secrecy::SecretString;
use tailrace_model::{Error, Level, Limits, Network, Result};

pub use connection::{Connection, Settings};
pub use connector::Connector;
use runtime::Runtime;

/// What the host's own sources share with connectors: the network rules, and how secrets are read and hidden.
pub mod native {
    pub use crate::credentials::{NEW_KEY, Secrets, ServiceAccount};
    pub use crate::egress::{Egress, Origin, Streamed};
    pub use crate::redact::Redactor;
}

/// Where a connector's log lines go.
pub type Log = Arc<dyn Fn(Level, &str) + Send + Sync>;

/// Loads connectors.
#[derive(Clone)]
pub struct Sandbox(Arc<Runtime>);

impl Sandbox {
    /// A sandbox under these rules. Compiled connectors are kept in `cache_dir`, if only this user can write there.
    pub fn new(cache_dir: Option<PathBuf>, limits: Limits, network: Network) -> Result<Sandbox> {
        Runtime::new(cache_dir, limits, network).map(|runtime| Self(Arc::new(runtime)))
    }

    /// Compiles a component, or finds it in the cache, and has it describe itself.
    pub async fn load(&self, wasm: &[u8]) -> Result<Connector> {
        Connector::load(self.0.clone(), wasm).await
    }

    /// Posts JSON from the host itself, under the same network rules, and returns the status. No error shows the URL.
    pub async fn post_json(&self, url: &SecretString, body: &serde_json::Value) -> Result<u16> {
        self.0.egress.post_json(url, body).await
    }
}

/// Runs `work` off the async threads.
async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(Error::bug)?
}

/// No lock here guards an invariant that a panic could leave half kept, so poisoning is ignored.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
