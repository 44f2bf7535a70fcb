//! Managing the encrypted store, and reading a secret from wherever the config says that it is.

use secrecy::{ExposeSecret, SecretString};
use tailrace_model::{Error, Result};
use tailrace_state::{Rotation, SecretEntry};

use crate::Engine;
use crate::config::{SecretSource, check_name, environment, read_text};

/// Far more than any key or certificate chain.
const MAX_BYTES: usize = 1 << 20;

impl Engine {
    /// Stores a secret, in place of any of that name.
    pub async fn set_secret(&self, name: &str, value: SecretString) -> Result<()> {
        check_name(name)?;
        let value = tidy(value.expose_secret())?;
        self.store().await?.set_secret(self.host.keys.clone(), name.into(), value, self.now()).await
    }

    /// The stored secrets' names.
    pub async fn secrets(&self) -> Result<Vec<SecretEntry>> {
        self.store().await?.secrets().await
    }

    /// Removes a stored secret.
    pub async fn remove_secret(&self, name: &str) -> Result<()> {
        if self.store().await?.remove_secret(name.into()).await? { Ok(()) } else { Err(absent(name)) }
    }

    /// Seals the stored secrets with a new master key: the one given, or else one in a new file.
    pub async fn rotate_secrets(&self, new: Option<SecretString>) -> Result<Rotation> {
        if self.host.keys.given.is_some() && new.is_none() {
            return Err(Error::config(
                "the master key comes from TAILRACE_MASTER_KEY, so the new one must be given too",
            )
            .remedy("Set TAILRACE_NEW_MASTER_KEY to the output of: openssl rand -base64 32"));
        }
        self.store().await?.rotate_secrets(self.host.keys.clone(), new).await
    }

    /// Reads a secret. A file's or variable's name may be a secret that was pasted in the wrong place, so a long one
    /// is not repeated.
    pub(crate) async fn reveal(&self, source: &SecretSource) -> Result<SecretString> {
        let text = match source {
            SecretSource::File(name) | SecretSource::Env(name) | SecretSource::Secret(name)
                if name.len() > 1024 || name.contains(['{', '\n']) =>
            {
                return Err(Error::config("this holds a secret itself, where its name belongs")
                    .remedy("Move the secret out of the config, as with `tailrace secret set NAME`."));
            }
            SecretSource::File(path) => read_text(&self.config.base.join(path)).map_err(|error| {
                Error::config(format!("{path} can't be read: {error}"))
                    .remedy("A relative path starts at the config file.")
            })?,
            SecretSource::Env(name) => environment(name)?,
            SecretSource::Inline(text) => text.clone(),
            SecretSource::Secret(name) => {
                let stored = self.store().await?.secret(self.host.keys.clone(), name.clone()).await?;
                return stored.ok_or_else(|| absent(name).remedy(format!("Add it with `tailrace secret set {name}`.")));
            }
        };
        tidy(SecretString::from(text).expose_secret())
    }
}

/// Editors and `echo` add a line ending that is no part of the secret.
fn tidy(text: &str) -> Result<SecretString> {
    match text.trim_end_matches(['\r', '\n']) {
        "" => Err(Error::config("the secret is empty")),
        text if text.len() > MAX_BYTES => Err(Error::config("a secret may be at most 1 MiB")),
        text => Ok(text.into()),
    }
}

fn absent(name: &str) -> Error {
    Error::config(format!("the store has no secret called {name}")).remedy("`tailrace secret list` shows their names.")
}
