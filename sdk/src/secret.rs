//! Config fields that stand for secrets. The host keeps their values; the schema marks them with `x-secret`.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::__bindings::exports::tailrace::connector::setup::{SecretField, SecretKind};

/// A config field that holds secret text. Name the field in a [`Scheme`](crate::Scheme) to have the host send it.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[schemars(extend("x-secret" = "text"))]
pub struct Secret(bool);

impl Secret {
    /// Whether the operator gave it a value.
    pub fn is_set(&self) -> bool {
        self.0
    }
}

/// A config field that holds a JSON service-account key. The connector sees only these parts of it.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[schemars(extend("x-secret" = "service-account"))]
pub struct ServiceAccount {
    /// The project that owns the account.
    pub project_id: String,
    /// The account's name.
    pub client_email: String,
    /// Where the host will send the signed JWT. It is the operator's input: refuse one that isn't the service's own.
    pub token_uri: String,
}

pub(crate) fn fields(schema: &serde_json::Value) -> Vec<SecretField> {
    let properties = schema["properties"].as_object().into_iter().flatten();
    properties
        .filter_map(|(name, property)| {
            let kind = match property["x-secret"].as_str()? {
                "service-account" => SecretKind::ServiceAccount,
                _ => SecretKind::Text,
            };
            Some(SecretField { name: name.clone(), kind })
        })
        .collect()
}
