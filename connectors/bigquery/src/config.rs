//! A connection's settings, and what they entitle it to.

use schemars::JsonSchema;
use serde::Deserialize;
use tailrace_sdk::{
    Capabilities, Credential, Encoding, Error, ErrorKind, JwtBearer, Result, Scheme, ServiceAccount, WriteMode,
};

pub const CREDENTIAL: &str = "google";
/// The most partitions that one job may change.
pub const MAX_PARTITIONS: u32 = 4_000;
const DAILY_LOADS: u32 = 1_500;
const CHUNK_BYTES: u64 = 8 << 20;
const ENDPOINT: &str = "https://bigquery.googleapis.com";
/// Google expects this audience whatever a key's `token_uri` says.
const AUDIENCE: &str = "https://oauth2.googleapis.com/token";
const GOOGLE_TOKEN_URIS: [&str; 2] = [AUDIENCE, "https://accounts.google.com/o/oauth2/token"];

/// A BigQuery dataset.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Config {
    /// The dataset that holds the tables. It must exist already.
    pub dataset: String,
    /// The whole JSON key of a service account.
    pub service_account: ServiceAccount,
    /// The project that holds the dataset. By default, the key's.
    project: Option<String>,
    /// The project that runs and pays for jobs. By default, the key's.
    job_project: Option<String>,
    /// The API's origin, for a private endpoint or an emulator.
    endpoint: Option<String>,
}

impl Config {
    pub fn project(&self) -> &str {
        self.project.as_deref().unwrap_or(&self.service_account.project_id)
    }

    pub fn job_project(&self) -> &str {
        self.job_project.as_deref().unwrap_or(&self.service_account.project_id)
    }

    pub fn endpoint(&self) -> &str {
        self.endpoint.as_deref().map_or(ENDPOINT, |endpoint| endpoint.trim_end_matches('/'))
    }

    /// `project.dataset`.
    pub fn dataset_address(&self) -> String {
        format!("{}.{}", self.project(), self.dataset)
    }

    pub fn capabilities(&self) -> Result<Capabilities> {
        self.check_names()?;
        self.check_origins()?;
        let origins = vec![self.endpoint().to_owned()];
        let scheme = Scheme::JwtBearer(JwtBearer {
            secret: "service_account".into(),
            audience: AUDIENCE.into(),
            scope: "https://www.googleapis.com/auth/bigquery".into(),
        });
        Ok(Capabilities {
            credentials: vec![Credential { name: CREDENTIAL.into(), origins: origins.clone(), scheme }],
            origins,
            sqlite: None,
            direct_modes: vec![WriteMode::Append],
            staged_modes: vec![WriteMode::Merge, WriteMode::InsertMissing, WriteMode::Replace],
            encoding: Encoding::AvroStream(CHUNK_BYTES),
            max_partitions: Some(MAX_PARTITIONS),
            max_daily_commits: Some(DAILY_LOADS),
        })
    }

    fn check_names(&self) -> Result<()> {
        let spelled = |name: &str, marks: &str| {
            name.len() <= 1024
                && name.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
                && name.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
        };
        if !spelled(&self.dataset, "_") {
            return Err(Error::config(format!("`dataset` is {:?}, which is no dataset ID", self.dataset))
                .remedy("Use letters, digits and underscores only. The project goes in `project`."));
        }
        // A domain-scoped project is spelled example.com:name.
        match [self.project(), self.job_project()].into_iter().find(|project| !spelled(project, "-_.:")) {
            Some(project) => Err(Error::config(format!("{project:?} is no project ID"))
                .remedy("Give the project's ID, such as my-project-123, and not its display name.")),
            None => Ok(()),
        }
    }

    fn check_origins(&self) -> Result<()> {
        let endpoint = self.endpoint();
        let host = endpoint.strip_prefix("https://").or_else(|| endpoint.strip_prefix("http://"));
        if host.is_none_or(|host| host.is_empty() || host.contains(['/', '\\', '@', '?', '#'])) {
            return Err(Error::config("`endpoint` must be an origin, with no path or user name")
                .remedy(format!("Write it like {ENDPOINT}, or leave it out.")));
        }
        // The host sends a signed JWT there, which is as good as the key for an hour.
        let token_uri = &self.service_account.token_uri;
        if GOOGLE_TOKEN_URIS.contains(&token_uri.as_str()) || token_uri.starts_with(&format!("{endpoint}/")) {
            return Ok(());
        }
        let message = format!("the key's token_uri, {token_uri}, is neither Google's nor on the connection's endpoint");
        Err(Error::new(ErrorKind::Credentials, message).remedy("Use the key file exactly as Google Cloud gave it."))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn accepts(token_uri: &str, mut settings: serde_json::Value) -> bool {
        settings["service_account"] = json!({"project_id": "p", "client_email": "e", "token_uri": token_uri});
        serde_json::from_value::<Config>(settings).unwrap().capabilities().is_ok()
    }

    #[test]
    fn a_signed_jwt_goes_only_to_google_or_the_endpoint() {
        let local = json!({"dataset": "d", "endpoint": "http://127.0.0.1:90/"});
        assert!(accepts(AUDIENCE, json!({"dataset": "d"})));
        assert!(accepts("http://127.0.0.1:90/token", local.clone()));
        assert!(!accepts("http://127.0.0.1:9000/token", local.clone()));
        assert!(!accepts("http://127.0.0.1:90@other.example/token", local));
        assert!(!accepts("https://oauth2.googleapis.com.other.example/token", json!({"dataset": "d"})));
    }

    #[test]
    fn names_follow_bigquerys_rules() {
        assert!(accepts(AUDIENCE, json!({"dataset": "_d1", "project": "example.com:p-1"})));
        for (dataset, project) in [("p.d", "p"), ("", "p"), ("d", ".."), ("d", "p`"), ("d", "My Project")] {
            assert!(!accepts(AUDIENCE, json!({"dataset": dataset, "project": project})), "{project}.{dataset}");
        }
    }
}
