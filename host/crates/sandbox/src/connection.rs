//! A connector with one connection's settings: what it offers, and what it has been granted.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use secrecy::SecretString;
use tailrace_model::{Capabilities, Description, Destination, Grant, Result};

use crate::credentials::{Credentials, Secrets};
use crate::destination::Sandboxed;
use crate::grant::{self, Granted};
use crate::imports::{Access, Logger};
use crate::instance::{Instance, Program};
use crate::sqlite::Location;
use crate::{Log, convert};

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

/// A configured connection. Its clones and its instances share their tokens.
#[derive(Clone)]
pub struct Connection {
    program: Program,
    config: Arc<str>,
    capabilities: Arc<Capabilities>,
    granted: Arc<Granted>,
}

impl Connection {
    pub(crate) async fn configure(program: &Program, description: &Description, settings: Settings) -> Result<Self> {
        let secrets = Secrets::parse(&description.secrets, &settings.secrets)?;
        let redactor = secrets.redactor();
        let config: Arc<str> = secrets.visible_config(&description.secrets, settings.config).into();

        let text = config.clone();
        let (_, asked) = Instance::start(program, None)
            .await?
            .call(|exports, store| {
                Box::pin(async move { exports.tailrace_connector_setup().call_configure(store, &text).await })
            })
            .await?;
        let asked = asked.map_err(|error| redactor.error(error.into()))?;

        let runtime = &program.runtime;
        let admit = || {
            let origins = grant::admit(&settings.grant, &asked.origins, asked.sqlite.as_deref())?;
            let locate = |name: &String| Location::new(&settings.base, name, &settings.protected);
            let granted = Granted {
                credentials: Credentials::new(&asked.credentials, &secrets, &origins, &runtime.egress, &redactor)?,
                sqlite: asked.sqlite.as_ref().map(locate).transpose()?,
                redactor: redactor.clone(),
                origins,
            };
            Ok((granted, convert::capabilities(&asked, &runtime.limits)?))
        };
        // A refusal quotes what the connector asked for.
        let (granted, capabilities) = admit().map_err(|error| redactor.error(error))?;
        Ok(Self { program: program.clone(), config, capabilities: Arc::new(capabilities), granted: Arc::new(granted) })
    }

    /// What the connection offers.
    pub fn capabilities(&self) -> &Capabilities {
        &self.capabilities
    }

    /// Starts a fresh instance of the connector. It stays usable after any error, and after a call is cancelled.
    pub async fn open(&self, log: Log) -> Result<Box<dyn Destination>> {
        let logger = Logger::new(log, self.program.runtime.limits.log_size, self.granted.redactor.clone());
        let access = Access { granted: self.granted.clone(), logger: Arc::new(logger) };
        Ok(Box::new(Sandboxed::open(self.program.clone(), self.config.clone(), access).await?))
    }
}
