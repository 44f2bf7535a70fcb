//! Asks for whatever the config lists: `origins`, `credentials` and `sqlite`. It first runs any `on_configure` command.

use serde_json::Value as Json;

use crate::bindings::exports::tailrace::connector::setup::{
    Capabilities, Credential, Description, Encoding, Guest, JwtBearer, NamedSecret, Scheme, SecretField, SecretKind,
};
use crate::bindings::tailrace::connector::types::WriteMode;
use crate::command::State;
use crate::{Puppet, Result, items, parse, text};

const TEXT_SECRET: &str = "api_key";
const KEY_SECRET: &str = "service_account";

impl Guest for Puppet {
    fn describe() -> Description {
        Description {
            name: "puppet".into(),
            version: "1.0.0".into(),
            config_schema: r#"{"type":"object"}"#.into(),
            secrets: vec![
                SecretField { name: TEXT_SECRET.into(), kind: SecretKind::Text },
                SecretField { name: KEY_SECRET.into(), kind: SecretKind::ServiceAccount },
            ],
            check_steps: vec!["only".into()],
        }
    }

    fn configure(config: String) -> Result<Capabilities> {
        let config = parse(&config);
        if let Some(command) = config.get("on_configure") {
            State::default().run(command)?;
        }
        Ok(Capabilities {
            origins: items(&config["origins"]).iter().map(text).collect(),
            credentials: config["credentials"].as_object().into_iter().flatten().map(credential).collect(),
            sqlite: config.get("sqlite").map(text),
            direct_modes: vec![WriteMode::Append],
            staged_modes: vec![WriteMode::Merge],
            encoding: Encoding::ArrowIpc,
            max_partitions: None,
            max_daily_commits: None,
        })
    }
}

/// A credential is named after its scheme; any other name is a header's.
fn credential((name, origins): (&String, &Json)) -> Credential {
    let named = |name: &str| NamedSecret { name: name.into(), secret: TEXT_SECRET.into() };
    let scheme = match name.as_str() {
        "jwt" => {
            Scheme::JwtBearer(JwtBearer { secret: KEY_SECRET.into(), audience: "audience".into(), scope: "a b".into() })
        }
        "bearer" => Scheme::Bearer(TEXT_SECRET.into()),
        "basic" => Scheme::Basic(named("user")),
        header => Scheme::Header(named(header)),
    };
    Credential { name: name.clone(), origins: items(origins).iter().map(text).collect(), scheme }
}
