//! A connection's secrets, and the little that its connector may know of them.

use std::collections::BTreeMap;
use std::sync::Arc;

use reqwest::Url;
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Map, Value};
use tailrace_model::{Error, ErrorKind, Result, SecretField, SecretKind};

use super::service_account::ServiceAccount;
use crate::redact::Redactor;

#[derive(Default)]
pub struct Secrets {
    texts: BTreeMap<String, SecretString>,
    service_accounts: BTreeMap<String, Arc<ServiceAccount>>,
    redactor: Redactor,
}

impl Secrets {
    pub fn parse(fields: &[SecretField], given: &BTreeMap<String, SecretString>) -> Result<Self> {
        let mut secrets = Self::default();
        for (name, value) in given {
            let field = fields.iter().find(|field| field.name == *name);
            let field = field.ok_or_else(|| Error::config(format!("the connector takes no secret called `{name}`")))?;
            // Editors add both of these to a file, and neither is ever meant.
            let value = value.expose_secret().trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']);
            match field.kind {
                SecretKind::Text => {
                    secrets.redactor.add(value.trim(), None);
                    secrets.texts.insert(name.clone(), value.into());
                }
                SecretKind::ServiceAccount => {
                    let account = ServiceAccount::parse(value, &secrets.redactor)?;
                    secrets.service_accounts.insert(name.clone(), Arc::new(account));
                }
            }
        }
        Ok(secrets)
    }

    pub fn redactor(&self) -> Redactor {
        self.redactor.clone()
    }

    /// The config as the connector gets it, in JSON.
    pub fn visible_config(&self, fields: &[SecretField], mut config: Map<String, Value>) -> String {
        config.retain(|name, _| !fields.iter().any(|field| field.name == *name));
        config.extend(self.texts.keys().map(|name| (name.clone(), true.into())));
        config.extend(self.service_accounts.iter().map(|(name, account)| (name.clone(), account.public_parts())));
        Value::from(config).to_string()
    }

    pub fn text(&self, field: &str) -> Result<&str> {
        self.texts.get(field).map(ExposeSecret::expose_secret).ok_or_else(|| unset(field))
    }

    pub fn service_account(&self, field: &str) -> Result<Arc<ServiceAccount>> {
        self.service_accounts.get(field).cloned().ok_or_else(|| unset(field))
    }

    pub(super) fn token_uris(&self) -> impl Iterator<Item = &Url> {
        self.service_accounts.values().map(|account| &account.token_uri)
    }
}

fn unset(field: &str) -> Error {
    Error::new(ErrorKind::Credentials, format!("the connector needs the secret `{field}`, which is not set"))
        .remedy(format!("Add it to the connection, as in: {field} = {{ env = \"NAME\" }}"))
}
