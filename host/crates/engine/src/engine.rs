//! The engine: one project's config, with its state and its sandbox.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;
use tailrace_data::Preview;
use tailrace_model::{Error, Network, Result};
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

    /// The project's settings.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// Reads the start of a pipeline's source, and shows what would become of it.
    pub async fn preview(&self, pipeline: &str, rows: usize) -> Result<Preview> {
        let (pipeline, now) = (self.config.pipeline(pipeline)?.clone(), self.now());
        blocking(move || tailrace_data::preview(&pipeline.source, &pipeline.shape, rows, now)).await
    }

    pub(crate) fn now(&self) -> Timestamp {
        (self.host.clock)()
    }

    pub(crate) async fn store(&self) -> Result<&Store> {
        self.store.get_or_try_init(|| Store::open(self.config.project.state.clone(), PROJECT)).await
    }

    pub(crate) async fn sandbox(&self) -> Result<&Sandbox> {
        let open = || async {
            let settings = &self.config.network;
            let proxy = match &settings.proxy {
                Some(source) => Some(self.reveal(source).await.map_err(|error| error.within("`proxy`"))?),
                None => None,
            };
            let network = Network {
                proxy,
                ca_file: settings.ca_file.clone(),
                allow_private: settings.allow_private,
                request_timeout: settings.request_timeout,
            };
            Sandbox::new(self.host.cache.clone(), self.config.limits.clone(), network)
        };
        self.sandbox.get_or_try_init(open).await
    }
}

pub(crate) async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(Error::bug)?
}
