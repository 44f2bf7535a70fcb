//! What the settings of both services have in common: their schema's shape, the bucket's name and the endpoint.

use serde_json::{Value, json};
use tailrace_model::{Access, Description, Error, Result, SecretField, SecretKind};
use tailrace_sandbox::native::Origin;
use url::Url;

use crate::check;

/// Describes a service that has these `properties` besides `bucket` and `endpoint`.
pub fn describe(name: &str, mut properties: Value, required: &[&str]) -> Description {
    properties["bucket"] = json!({"type": "string", "description": "The bucket's name."});
    properties["endpoint"] = json!({
        "type": "string",
        "description": "The URL of a compatible server. Plain HTTP is allowed only on loopback.",
    });
    let secret = |(name, property): (&String, &Value)| {
        let kind = match property["x-secret"].as_str()? {
            "service-account" => SecretKind::ServiceAccount,
            _ => SecretKind::Text,
        };
        Some(SecretField { name: name.clone(), kind })
    };
    Description {
        name: name.into(),
        version: env!("CARGO_PKG_VERSION").into(),
        secrets: properties.as_object().into_iter().flatten().filter_map(secret).collect(),
        config_schema: json!({
            "type": "object",
            "properties": properties,
            "required": required,
            "additionalProperties": false,
        }),
        check_steps: check::STEPS.map(String::from).into(),
    }
}

pub fn bucket(access: &Access) -> Result<&str> {
    name(access, "bucket", "Give the name alone, with no scheme or folder. Folders go in the pipeline's `files`.")
}

/// A setting that becomes part of a URL, and so must not be able to change where that leads.
pub fn name<'a>(access: &'a Access, field: &str, remedy: &str) -> Result<&'a str> {
    let name = access.config.get(field).and_then(Value::as_str).unwrap_or_default();
    let plain = |c: char| c.is_ascii_alphanumeric();
    if name.starts_with(plain) && name.chars().all(|c| plain(c) || "-._".contains(c)) {
        Ok(name)
    } else {
        Err(Error::config(format!("{name:?} is not the name of a {field}")).remedy(remedy))
    }
}

/// The endpoint, with no slash at its end. No error quotes it, since a mistaken one may hold a password.
pub fn endpoint(access: &Access) -> Result<Option<String>> {
    let Some(text) = access.config.get("endpoint").and_then(Value::as_str) else { return Ok(None) };
    let url = Url::parse(text).ok().filter(|url| url.query().is_none() && url.fragment().is_none());
    let url = url.ok_or_else(|| {
        Error::config("`endpoint` is not a server's URL")
            .remedy("Write it like https://storage.example.com, without the bucket's name.")
    })?;
    Origin::of(&url).map_err(|error| error.within("`endpoint`"))?;
    Ok(Some(url.as_str().trim_end_matches('/').into()))
}
