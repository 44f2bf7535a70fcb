//! Checking a connection's settings against its connector's JSON Schema, so that a mistake gets a line number.
//!
//! Keys, required keys, types and choices are checked here. The connector checks the rest when it is configured.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Map, Value};
use tailrace_model::{Description, Error, Result};

use super::section::{Problems, Section, text};
use super::{Config, Connection, Problem, SecretSource, unknown};

/// A connection's settings, with its secrets told apart.
#[derive(Clone, Serialize)]
pub struct Checked {
    pub config: Map<String, Value>,
    pub secrets: BTreeMap<String, SecretSource>,
}

impl Config {
    pub(crate) fn check_settings(
        &self,
        name: &str,
        connection: &Connection,
        description: &Description,
    ) -> Result<Checked, Vec<Problem>> {
        let problems = Problems::new(&self.document, None);
        let mut section = Section::at(vec!["connections".into(), name.into()], connection.settings.clone(), &problems);
        let is_secret = |key: &str| description.secrets.iter().any(|field| field.name == key);
        for key in strings(&description.config_schema["required"]) {
            section.require(key, if is_secret(key) { "{ file = \"PATH\" }" } else { "\"...\"" });
        }
        // A database's URL need hold no password, so it may stand in the config.
        let read = |key: &str| if key == "url" { SecretSource::read_or_inline } else { SecretSource::read };
        let secrets = description.secrets.iter().map(|field| &field.name);
        let secrets = secrets.filter_map(|key| Some((key.clone(), section.value(key, read(key))?))).collect();
        let config = properties(section, &description.config_schema);
        Some(problems.into_list()).filter(|list| !list.is_empty()).map_or(Ok(Checked { config, secrets }), Err)
    }
}

fn properties(mut section: Section, schema: &Value) -> Map<String, Value> {
    let mut config = Map::new();
    for (key, property) in schema["properties"].as_object().into_iter().flatten() {
        if property.get("properties").is_some() && section.has(key) {
            let mut inner = section.section(key);
            for key in strings(&property["required"]) {
                inner.require(key, "...");
            }
            config.insert(key.clone(), properties(inner, property).into());
        } else if let Some(value) = section.value(key, |value| conform(value, property)) {
            config.insert(key.clone(), value);
        }
    }
    // A connector that ignores a key would let a misspelling pass, so only a schema that invites others gets them.
    if schema["additionalProperties"] == true || schema["additionalProperties"].is_object() {
        config.extend(section.rest());
    }
    config
}

fn conform(value: Value, schema: &Value) -> Result<Value> {
    let types: Vec<&str> = strings(&schema["type"]).filter(|&kind| kind != "null").collect();
    let value = match (&types[..], value) {
        (["string"], value) => text(value)?.into(),
        (["array"], Value::Array(items)) => {
            items.into_iter().map(|item| conform(item, &schema["items"])).collect::<Result<_>>()?
        }
        (["object"], Value::Object(entries)) => {
            let conform = |(key, value)| Ok((key, conform(value, &schema["additionalProperties"])?));
            entries.into_iter().map(conform).collect::<Result<Map<_, _>>>()?.into()
        }
        (["integer"], value) if !value.is_i64() => return Err(Error::config("must be a whole number")),
        (["number"], value) if !value.is_number() => return Err(Error::config("must be a number")),
        (["boolean"], value) if !value.is_boolean() => return Err(Error::config("must be true or false")),
        (["array"], _) => return Err(Error::config("must be a list")),
        (["object"], _) => return Err(Error::config("must be a table")),
        (_, value) => value,
    };
    match (schema["enum"].as_array(), value.as_str()) {
        (Some(choices), Some(chosen)) if !choices.contains(&value) => {
            Err(unknown("value", chosen, strings(&schema["enum"])))
        }
        _ => Ok(value),
    }
}

/// A schema keyword's one string, or its list of them.
fn strings(value: &Value) -> impl Iterator<Item = &str> {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter().filter_map(Value::as_str)
}
