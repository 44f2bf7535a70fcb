//! Holds what a connector asks for against what the operator allows.

use std::collections::BTreeSet;
use std::path::{Component, Path};

use tailrace_model::{Error, ErrorKind, Grant, Result};

use crate::credentials::Credentials;
use crate::egress::Origin;
use crate::redact::Redactor;
use crate::sqlite::Location;

/// All that one connection may reach.
pub struct Granted {
    pub origins: BTreeSet<Origin>,
    pub credentials: Credentials,
    pub sqlite: Option<Location>,
    pub redactor: Redactor,
}

/// The origins asked for, if `grant` covers them and the database.
pub fn admit(grant: &Grant, origins: &[String], sqlite: Option<&str>) -> Result<BTreeSet<Origin>> {
    let asked = Origin::parse_all(origins)?;
    let Grant::Listed { origins: listed, sqlite: listed_sqlite } = grant else { return Ok(asked) };
    let listed = Origin::parse_all(listed).map_err(|error| error.within("grant"))?;

    let mut beyond: Vec<String> = asked.difference(&listed).map(Origin::to_string).collect();
    if let Some(name) = sqlite.filter(|name| !listed_sqlite.as_ref().is_some_and(|listed| same_path(name, listed))) {
        beyond.push(format!("the SQLite database {name}"));
    }
    if beyond.is_empty() {
        return Ok(asked);
    }
    let line = toml_line(asked.union(&listed), sqlite.or(listed_sqlite.as_deref()));
    let message = format!("the connector asks for {}, which the connection doesn't grant", beyond.join(" and "));
    Err(Error::new(ErrorKind::Permission, message)
        .remedy(format!("If you trust it with that, add this line to the connection: {line}")))
}

fn same_path(a: &str, b: &str) -> bool {
    let parts = |path| Path::new(path).components().filter(|part| *part != Component::CurDir);
    parts(a).eq(parts(b))
}

fn toml_line<'a>(origins: impl Iterator<Item = &'a Origin>, sqlite: Option<&str>) -> String {
    // JSON's string escapes are all valid in TOML.
    let quoted = |text: &str| serde_json::Value::from(text).to_string();
    let origins: Vec<String> = origins.map(|origin| quoted(&origin.to_string())).collect();
    let origins = (!origins.is_empty()).then(|| format!("origins = [{}]", origins.join(", ")));
    let keys: Vec<String> =
        origins.into_iter().chain(sqlite.map(|name| format!("sqlite = {}", quoted(name)))).collect();
    format!("grant = {{ {} }}", keys.join(", "))
}
