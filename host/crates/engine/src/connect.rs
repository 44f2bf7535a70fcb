//! From a connection's name to an open destination: load the connector, check the settings, read the secrets.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde_json::{Value, json};
use tailrace_model::{Error, Grant, Result};
use tailrace_sandbox::{Connection, Connector, Settings};
use tailrace_state::digest;

use crate::Engine;
use crate::config::{Checked, ConnectorSource, Problem, unknown};

/// A connection whose settings fit its connector. It holds no secret.
pub(crate) struct Resolved {
    pub connector: Connector,
    pub settings: Checked,
    grant: Grant,
}

impl Resolved {
    /// The connection's part of a revision.
    pub fn definition(&self) -> Value {
        let name = &self.connector.description().name;
        json!({"connector": name, "digest": self.connector.digest(), "settings": self.settings, "grant": self.grant})
    }
}

impl Engine {
    pub(crate) async fn resolve(&self, name: &str) -> Result<Resolved> {
        self.config.connection(name)?;
        self.try_resolve(name).await.map_err(|problems| Problem::error(&problems))
    }

    pub(crate) async fn try_resolve(&self, name: &str) -> Result<Resolved, Vec<Problem>> {
        let problem = |error| vec![self.config.problem(&["connections", name, "connector"], error)];
        let connection = self.config.connection(name).map_err(problem)?;
        let connector = self.load(&connection.connector).await.map_err(problem)?;
        let settings = self.config.check_settings(name, connection, connector.description())?;
        Ok(Resolved { connector, settings, grant: connection.grant.clone() })
    }

    /// Reads the connection's secrets afresh, and has the connector say what it needs. Nothing is sent.
    pub(crate) async fn configure(&self, resolved: &Resolved) -> Result<Connection> {
        let mut secrets = BTreeMap::new();
        for (field, source) in &resolved.settings.secrets {
            let secret = self.reveal(source).await.map_err(|error| error.within(format_args!("`{field}`")))?;
            secrets.insert(field.clone(), secret);
        }
        let protected = [Some(&self.config.project.state), self.host.keys.folder.as_ref(), self.host.cache.as_ref()];
        let settings = Settings {
            config: resolved.settings.config.clone(),
            secrets,
            base: self.config.base.clone(),
            grant: resolved.grant.clone(),
            protected: protected.into_iter().flatten().cloned().collect(),
        };
        resolved.connector.configure(settings).await
    }

    async fn load(&self, source: &ConnectorSource) -> Result<Connector> {
        let (key, wasm, pinned) = match source {
            ConnectorSource::Bundled(name) => {
                let names = self.host.bundled.iter().map(|(name, _)| *name);
                let found = self.host.bundled.iter().find(|(bundled, _)| bundled == name);
                (name.clone(), Cow::Borrowed(found.ok_or_else(|| unknown("connector", name, names))?.1), None)
            }
            ConnectorSource::File { path, sha256 } => {
                let wasm = tokio::fs::read(self.config.base.join(path)).await;
                let wasm = wasm.map_err(|error| Error::config(format!("{path} can't be read: {error}")))?;
                (digest(&[&wasm]), Cow::Owned(wasm), sha256.as_ref())
            }
        };
        if let Some(pinned) = pinned {
            let found = hex::encode(ring::digest::digest(&ring::digest::SHA256, &wasm));
            if found != *pinned {
                return Err(Error::config(format!("the component's SHA-256 is {found}, not {pinned}"))
                    .remedy("Restore the file or, if you trust the new one, change `sha256`."));
            }
        }
        // Held while compiling, so that pipelines that start together compile a connector once.
        let mut loaded = self.connectors.lock().await;
        if let Some(connector) = loaded.get(&key) {
            return Ok(connector.clone());
        }
        let connector = self.sandbox().await?.load(&wasm).await?;
        loaded.insert(key, connector.clone());
        Ok(connector)
    }
}
