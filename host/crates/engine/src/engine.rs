//! The engine: one project's config, with its state and its sandbox.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use jiff::{Timestamp, ZonedDateTime};
use tailrace_data::Preview;
use tailrace_model::{Error, Native, Network, Result};
use tailrace_sandbox::{Connector, Sandbox};
use tailrace_state::{Keys, Store};
use tokio::sync::{Mutex, OnceCell};

use crate::config::{Config, Problem};

/// The tenant of a config file's pipelines.
const PROJECT: &str = "default";

/// What the program around the engine supplies.
#[derive(Clone)]
pub struct Host {
    /// The connectors that a config may name, and their components.
    pub bundled: &'static [(&'static str, &'static [u8])],
    /// The kinds of source connection that a config may name.
    pub natives: &'static [Native],
    /// Where compiled components are kept between processes.
    pub cache: Option<PathBuf>,
    /// Where the secret store's master keys come from.
    pub keys: Keys,
    /// The time.
    pub clock: Arc<dyn Fn() -> Timestamp + Send + Sync>,
}

/// Every operation on one project. The state and the sandbox are opened when first needed.
pub struct Engine {
    pub(crate) config: Config,
    pub(crate) host: Host,
    pub(crate) connectors: Mutex<HashMap<String, Connector>>,
    store: OnceCell<Store>,
    sandbox: OnceCell<Sandbox>,
}

impl Engine {
    /// An engine for a config that has no problems.
    pub fn new(config: Config, host: Host) -> Result<Self> {
        Problem::refuse(&config.problems)?;
        Ok(Self::unchecked(config, host))
    }

    pub(crate) fn unchecked(config: Config, host: Host) -> Self {
        Self { config, host, connectors: Mutex::default(), store: OnceCell::new(), sandbox: OnceCell::new() }
    }

    /// An engine for another config of the same project, which keeps the open state and, if it can, the sandbox.
    pub(crate) async fn successor(&self, config: Config) -> Self {
        let mut next = Self { store: self.store.clone(), ..Self::unchecked(config, self.host.clone()) };
        // The proxy's URL and the certificates are read from elsewhere, and may have changed there.
        let network = &self.config.network;
        if next.has_sandbox_of(self) && network.proxy.is_none() && network.ca_file.is_none() {
            (next.sandbox, next.connectors) = (self.sandbox.clone(), Mutex::new(self.connectors.lock().await.clone()));
        }
        next
    }

    /// Whether connectors run under the same rules in both.
    pub(crate) fn has_sandbox_of(&self, other: &Self) -> bool {
        (&self.config.limits, &self.config.network) == (&other.config.limits, &other.config.network)
    }

    /// The project's settings.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// Reads the start of a pipeline's source, and shows what would become of it.
    pub async fn preview(&self, pipeline: &str, rows: usize) -> Result<Preview> {
        let (pipeline, now) = (self.config.pipeline(pipeline)?.clone(), self.now());
        let input = self.input(&pipeline).await?;
        blocking(move || tailrace_data::preview(&input, &pipeline.shape, rows, now)).await
    }

    /// The time, by the host's clock.
    pub fn now(&self) -> Timestamp {
        (self.host.clock)()
    }

    pub(crate) fn local_now(&self) -> ZonedDateTime {
        self.now().to_zoned_datetime(self.config.project.timezone.clone())
    }

    pub(crate) async fn store(&self) -> Result<&Store> {
        self.store.get_or_try_init(|| Store::open(self.config.project.state.clone(), PROJECT)).await
    }

    pub(crate) async fn sandbox(&self) -> Result<&Sandbox> {
        let open =
            || async { Sandbox::new(self.host.cache.clone(), self.config.limits.clone(), self.network().await?) };
        self.sandbox.get_or_try_init(open).await
    }

    pub(crate) async fn network(&self) -> Result<Network> {
        let settings = &self.config.network;
        let proxy = match &settings.proxy {
            Some(source) => Some(self.reveal(source).await.map_err(|error| error.within("`proxy`"))?),
            None => None,
        };
        let (allow_private, request_timeout) = (settings.allow_private, settings.request_timeout);
        Ok(Network { proxy, ca_file: settings.ca_file.clone(), allow_private, request_timeout })
    }
}

pub(crate) async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(Error::bug)?
}
