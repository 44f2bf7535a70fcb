//! From a connection's name to something open: load the connector, check the settings, read the secrets.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use tailrace_data::Input;
use tailrace_model::{Access, Bucket, Database, Description, Error, Grant, Native, Opener, Result};
use tailrace_sandbox::{Connection, Connector, Settings};
use tailrace_state::digest;

use crate::Engine;
use crate::config::{Checked, ConnectorSource, Pipeline, Problem, Source, unknown};
use crate::engine::blocking;

/// A connection whose settings fit its connector. It holds no secret.
pub(crate) struct Resolved {
    pub kind: Kind,
    pub description: Description,
    pub settings: Checked,
    grant: Grant,
}

pub(crate) enum Kind {
    /// A destination, in the sandbox.
    Component(Connector),
    /// A source that the host reaches itself.
    Native(Native),
}

/// An open source connection.
#[derive(Clone)]
pub(crate) enum Remote {
    Database(Arc<dyn Database>),
    Bucket(Arc<dyn Bucket>),
}

impl Resolved {
    /// The connection's part of a revision.
    pub fn definition(&self) -> Value {
        let digest = self.component().ok().map(Connector::digest);
        json!({"connector": self.description.name, "digest": digest, "settings": self.settings, "grant": self.grant})
    }

    pub fn component(&self) -> Result<&Connector> {
        let Kind::Component(connector) = &self.kind else {
            return Err(Error::config(format!("a {} connection can only be a source", self.description.name)));
        };
        Ok(connector)
    }

    pub fn native(&self) -> Result<Native> {
        let Kind::Native(native) = self.kind else {
            return Err(Error::config(format!("a {} connection can only be a destination", self.description.name)));
        };
        Ok(native)
    }

    pub fn holds_another_kind(&self) -> Error {
        Error::config(format!("a {} connection can't be read in this way", self.description.name))
            .remedy("A bucket's source takes `files`, and a database's takes `table` or `query`.")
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
        let (kind, description) = self.load(&connection.connector).await.map_err(problem)?;
        let settings = self.config.check_settings(name, connection, &description)?;
        Ok(Resolved { kind, description, settings, grant: connection.grant.clone() })
    }

    /// Reads a destination's secrets afresh, and has its connector say what it needs. Nothing is sent.
    pub(crate) async fn configure(&self, resolved: &Resolved) -> Result<Connection> {
        let connector = resolved.component()?;
        let protected = [Some(&self.config.project.state), self.host.keys.folder.as_ref(), self.host.cache.as_ref()];
        let settings = Settings {
            config: resolved.settings.config.clone(),
            secrets: self.secrets_of(resolved).await?,
            base: self.config.base.clone(),
            grant: resolved.grant.clone(),
            protected: protected.into_iter().flatten().cloned().collect(),
        };
        connector.configure(settings).await
    }

    /// Reads a source's secrets afresh, and checks its settings. Nothing is sent.
    pub(crate) async fn reach(&self, resolved: &Resolved) -> Result<Remote> {
        let (native, config, base) = (resolved.native()?, resolved.settings.config.clone(), self.config.base.clone());
        let access = Access { config, secrets: self.secrets_of(resolved).await?, base, network: self.network().await? };
        blocking(move || match native.open {
            Opener::Database(open) => open(access).map(Remote::Database),
            Opener::Bucket(open) => open(access).map(Remote::Bucket),
        })
        .await
    }

    /// Opens a pipeline's source.
    pub(crate) async fn input(&self, pipeline: &Pipeline) -> Result<Input> {
        let name = match &pipeline.source {
            Source::Files { connection: None, files } => return Ok(Input::Files(files.clone(), None)),
            Source::Files { connection: Some(name), .. } | Source::Database { connection: name, .. } => name,
        };
        let resolved = self.resolve(name).await?;
        match (self.reach(&resolved).await?, pipeline.source.clone()) {
            (Remote::Bucket(bucket), Source::Files { files, .. }) => Ok(Input::Files(files, Some(bucket))),
            (Remote::Database(database), Source::Database { query, .. }) => {
                let (shape, mode) = (pipeline.shape.clone(), pipeline.mode);
                blocking(move || Input::database(database, &query, &shape, mode)).await
            }
            _ => Err(resolved.holds_another_kind()),
        }
    }

    /// A value that changes when any of a pipeline's secrets does. It is never stored.
    pub(crate) async fn secrets_digest(&self, pipeline: &Pipeline) -> Result<String> {
        let mut all = Vec::new();
        for name in pipeline.connections() {
            all.extend(self.secrets_of(&self.resolve(name).await?).await?.into_values());
        }
        Ok(digest(&all.iter().map(|secret| secret.expose_secret().as_bytes()).collect::<Vec<_>>()))
    }

    async fn secrets_of(&self, resolved: &Resolved) -> Result<BTreeMap<String, SecretString>> {
        let mut secrets = BTreeMap::new();
        for (field, source) in &resolved.settings.secrets {
            let secret = self.reveal(source).await.map_err(|error| error.within(format_args!("`{field}`")))?;
            secrets.insert(field.clone(), secret);
        }
        Ok(secrets)
    }

    async fn load(&self, source: &ConnectorSource) -> Result<(Kind, Description)> {
        let (key, wasm) = match source {
            ConnectorSource::Bundled(name) => match self.host.bundled.iter().find(|(bundled, _)| bundled == name) {
                Some((_, wasm)) => (name.clone(), Cow::Borrowed(*wasm)),
                None => return self.native(name),
            },
            ConnectorSource::File { path, sha256 } => {
                let wasm = tokio::fs::read(self.config.base.join(path)).await;
                let wasm = wasm.map_err(|error| Error::config(format!("{path} can't be read: {error}")))?;
                let found = hex::encode(ring::digest::digest(&ring::digest::SHA256, &wasm));
                if let Some(pinned) = sha256.as_ref().filter(|&pinned| *pinned != found) {
                    return Err(Error::config(format!("the component's SHA-256 is {found}, not {pinned}"))
                        .remedy("Restore the file or, if you trust the new one, change `sha256`."));
                }
                (found, Cow::Owned(wasm))
            }
        };
        // Held while compiling, so that pipelines that start together compile a connector once.
        let mut loaded = self.connectors.lock().await;
        let connector = match loaded.get(&key) {
            Some(connector) => connector.clone(),
            None => self.sandbox().await?.load(&wasm).await?,
        };
        loaded.insert(key, connector.clone());
        let description = connector.description().clone();
        Ok((Kind::Component(connector), description))
    }

    fn native(&self, name: &str) -> Result<(Kind, Description)> {
        let mut natives: Vec<_> =
            self.host.natives.iter().map(|&native| (Kind::Native(native), (native.describe)())).collect();
        let names = natives.iter().map(|(_, description)| description.name.as_str());
        let at = names.clone().position(|native| native == name);
        let at =
            at.ok_or_else(|| unknown("connector", name, self.host.bundled.iter().map(|(name, _)| *name).chain(names)))?;
        Ok(natives.swap_remove(at))
    }
}
