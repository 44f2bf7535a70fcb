//! A `[connections.NAME]` table: which connector, what it may reach, and the settings that are the connector's own.

use serde::Serialize;
use serde_json::{Map, Value};
use tailrace_model::{Error, Grant, Result};

use super::section::{Section, text};

/// A connection as declared. Its connector's schema gives `settings` their meaning.
#[derive(Clone, PartialEq)]
pub struct Connection {
    /// The connector.
    pub connector: ConnectorSource,
    /// What the connector may reach.
    pub grant: Grant,
    /// How many runs a scheduler lets use it at once.
    pub concurrency: usize,
    pub(crate) settings: Map<String, Value>,
}

/// Where a connector comes from.
#[derive(Clone, Debug, Eq, Hash, PartialEq, Serialize)]
#[serde(untagged)]
pub enum ConnectorSource {
    /// It is part of the host.
    Bundled(String),
    /// A component in a file.
    File {
        /// The file, relative to the config.
        path: String,
        /// The SHA-256 that it must have, in hex.
        sha256: Option<String>,
    },
}

/// Where a secret is kept. It is read afresh whenever it is needed.
#[derive(Clone, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum SecretSource {
    /// In this file, relative to the config.
    File(String),
    /// In this environment variable.
    Env(String),
    /// In the encrypted store, under this name.
    Secret(String),
    /// In the config itself. Only for URLs, which often hold no secret at all.
    Inline(#[serde(skip)] String),
}

impl Connection {
    pub(super) fn read(mut section: Section) -> Option<Self> {
        section.require("connector", "\"bigquery\"");
        let connector = if section.has_table("connector") {
            let mut file = section.section("connector");
            let sha256 = file.text("sha256").map(|digest| digest.trim().to_lowercase());
            file.require("path", "\"my.wasm\"").text("path").map(|path| ConnectorSource::File { path, sha256 })
        } else {
            section.text("connector").map(|name| ConnectorSource::Bundled(name.trim().to_lowercase()))
        };
        let grant = if matches!(connector, Some(ConnectorSource::Bundled(_))) && !section.has("grant") {
            Grant::Requested
        } else {
            let mut grant = section.section("grant");
            Grant::Listed { origins: grant.texts("origins").unwrap_or_default(), sqlite: grant.text("sqlite") }
        };
        let (concurrency, settings) = (section.concurrency().unwrap_or(4), section.rest());
        Some(Self { connector: connector?, grant, concurrency, settings })
    }
}

impl SecretSource {
    pub(super) fn read(value: Value) -> Result<Self> {
        let entry = match value {
            Value::Object(table) if table.len() == 1 => table.into_iter().next(),
            _ => None,
        };
        match entry {
            Some((kind, name)) if kind == "file" => text(name).map(Self::File),
            Some((kind, name)) if kind == "env" => text(name).map(Self::Env),
            Some((kind, name)) if kind == "secret" => text(name).map(Self::Secret),
            _ => Err(Error::config("is a secret, so the config must say where it is kept").remedy(
                "Write { file = \"PATH\" }, { env = \"NAME\" } or, after `tailrace secret set NAME`, \
                 { secret = \"NAME\" }.",
            )),
        }
    }

    pub(super) fn read_or_inline(value: Value) -> Result<Self> {
        match value {
            Value::String(text) => Ok(Self::Inline(text)),
            _ => Self::read(value),
        }
    }
}
