//! The encrypted secret store. All of a project's secrets are sealed with one master key.

use std::path::PathBuf;

use jiff::Timestamp;
use secrecy::SecretString;
use serde::Serialize;
use tailrace_model::{Error, ErrorKind, Result};

use crate::sql::{Row, Tx};
use crate::{Keys, Store, digest};

/// What may be shown of a secret.
#[derive(Clone, Debug, Serialize)]
pub struct SecretEntry {
    /// Its name.
    pub name: String,
    /// When its value was last set.
    pub updated_at: Timestamp,
}

/// The result of changing the master key.
#[derive(Clone, Debug, Serialize)]
pub struct Rotation {
    /// How many secrets were sealed anew.
    pub secrets: u64,
    /// The new key's file, unless the key was given.
    pub key_file: Option<PathBuf>,
    /// The old key's file, which backups of the state still need.
    pub old_key_file: Option<PathBuf>,
}

impl Store {
    /// Stores a secret, in place of any of that name.
    pub async fn set_secret(&self, keys: Keys, name: String, value: SecretString, now: Timestamp) -> Result<()> {
        let state = self.folder.clone();
        self.write(move |tx| {
            let key = match key_id(tx)? {
                Some(id) => keys.find(&id)?,
                None => keys.adopt(keys.given.as_ref(), &state)?,
            };
            let upsert = "INSERT INTO secrets VALUES (?1, ?2, ?3, ?4, ?5)
                          ON CONFLICT (project, name) DO UPDATE SET sealed = ?4, updated_at = ?5";
            tx.execute(upsert, &[&tx.project, &name, &key.id, &key.seal(&owner(tx, &name), &value)?, &now]).map(drop)
        })
        .await
    }

    /// A secret's value, if there is one of that name.
    pub async fn secret(&self, keys: Keys, name: String) -> Result<Option<SecretString>> {
        self.read(move |tx| open(tx, &keys, &name)).await
    }

    /// The secrets, by name.
    pub async fn secrets(&self) -> Result<Vec<SecretEntry>> {
        self.read(entries).await
    }

    /// Removes a secret, and says whether there was one.
    pub async fn remove_secret(&self, name: String) -> Result<bool> {
        let delete = "DELETE FROM secrets WHERE project = ?1 AND name = ?2";
        self.write(move |tx| Ok(tx.execute(delete, &[&tx.project, &name])? > 0)).await
    }

    /// Seals every secret with `new`, or with a new key file. A crash leaves all under the old key or all under the new.
    pub async fn rotate_secrets(&self, keys: Keys, new: Option<SecretString>) -> Result<Rotation> {
        let state = self.folder.clone();
        self.write(move |tx| {
            let old = key_id(tx)?.ok_or_else(|| {
                Error::config("the store holds no secrets, so there is no master key to rotate")
                    .remedy("Add one with `tailrace secret set NAME`.")
            })?;
            let values = entries(tx)?.into_iter().map(|entry| Ok((open(tx, &keys, &entry.name)?, entry.name)));
            let values = values.collect::<Result<Vec<_>>>()?;
            let key = keys.adopt(new.as_ref(), &state)?;
            let update = "UPDATE secrets SET key_id = ?3, sealed = ?4 WHERE project = ?1 AND name = ?2";
            for (value, name) in values.iter().filter_map(|(value, name)| Some((value.as_ref()?, name))) {
                tx.execute(update, &[&tx.project, name, &key.id, &key.seal(&owner(tx, name), value)?])?;
            }
            let file = |id: &str| keys.path(id).filter(|path| path.exists());
            Ok(Rotation { secrets: values.len() as u64, key_file: file(&key.id), old_key_file: file(&old) })
        })
        .await
    }
}

fn key_id(tx: &Tx) -> Result<Option<String>> {
    tx.first("SELECT key_id FROM secrets WHERE project = ?1 LIMIT 1", &[&tx.project])
}

fn owner(tx: &Tx, name: &str) -> String {
    digest(&[tx.project.as_bytes(), name.as_bytes()])
}

fn entries(tx: &Tx) -> Result<Vec<SecretEntry>> {
    let entry = |mut row: Row| Ok(SecretEntry { name: row.get()?, updated_at: row.get()? });
    tx.all("SELECT name, updated_at FROM secrets WHERE project = ?1 ORDER BY name", &[&tx.project], entry)
}

fn open(tx: &Tx, keys: &Keys, name: &str) -> Result<Option<SecretString>> {
    let query = "SELECT key_id, sealed FROM secrets WHERE project = ?1 AND name = ?2";
    let found = tx.all(query, &[&tx.project, &name], |mut row| Ok((row.get::<String>()?, row.get()?)))?.pop();
    let Some((id, sealed)) = found else { return Ok(None) };
    let value = keys.find(&id)?.open(&owner(tx, name), sealed).ok_or_else(|| {
        Error::new(ErrorKind::Credentials, format!("the stored secret {name} has been altered, and can't be opened"))
            .remedy(format!("Set it again with `tailrace secret set {name}`."))
    })?;
    Ok(Some(value))
}
