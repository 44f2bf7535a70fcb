//! A project of its own on the BigQuery stand-in, read back with an independent client.

use std::sync::Arc;

use gcp_bigquery_client::auth::Authenticator;
use gcp_bigquery_client::client_builder::ClientBuilder;
use gcp_bigquery_client::error::BQError;
use gcp_bigquery_client::model::query_request::QueryRequest;
use gcp_bigquery_client::model::query_response::ResultSet;
use gcp_bigquery_client::table::ListOptions;
use reqwest::Method;
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use super::provided;

pub struct BigQuery {
    pub url: String,
    pub project: String,
    pub key: Value,
    client: gcp_bigquery_client::Client,
    http: reqwest::Client,
    runtime: Runtime,
}

#[derive(Clone)]
struct Token(String);

#[async_trait::async_trait]
impl Authenticator for Token {
    async fn access_token(&self) -> Result<String, BQError> {
        Ok(self.0.clone())
    }
}

impl BigQuery {
    pub fn new() -> Self {
        let (url, runtime) = (provided("TAILRACE_TEST_BIGQUERY"), Runtime::new().unwrap());
        #[allow(deprecated)] // Nothing here uses TLS, but the client wants a provider.
        let _ = rustls::crypto::ring::default_provider().install_default();
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        let made = runtime.block_on(call(&http, Method::POST, format!("{url}/control/projects"), json!({})));
        let token = Arc::new(Token(made["admin_token"].as_str().unwrap().into()));
        let mut builder = ClientBuilder::new();
        let client =
            runtime.block_on(builder.with_v2_base_url(format!("{url}/bigquery/v2")).build_from_authenticator(token));
        let project = made["project"].as_str().unwrap().into();
        Self { url, project, key: made["key"].clone(), client: client.unwrap(), http, runtime }
    }

    /// The rows of a query in which `sensorswave_` starts the name of a table in the dataset.
    pub fn sql(&self, sql: &str) -> Vec<Vec<String>> {
        let mut request = QueryRequest::new(sql.replace(" sensorswave_", " sensorswave.sensorswave_"));
        request.location = Some("europe-west3".into());
        let response = self.runtime.block_on(self.client.job().query(&self.project, request)).unwrap();
        assert!(response.page_token.is_none(), "the result has more than one page");
        let (mut result, mut rows) = (ResultSet::new_from_query_response(response), Vec::new());
        while result.next_row() {
            let cell = |index| result.get_string(index).unwrap().unwrap_or_else(|| "NULL".into());
            rows.push((0..result.column_names().len()).map(cell).collect());
        }
        rows
    }

    pub fn table(&self, name: &str) -> Value {
        json!(self.runtime.block_on(self.client.table().get(&self.project, "sensorswave", name, None)).unwrap())
    }

    pub fn tables(&self) -> Vec<String> {
        let list =
            self.runtime.block_on(self.client.table().list(&self.project, "sensorswave", ListOptions::default()));
        list.unwrap().tables.into_iter().flatten().map(|table| table.table_reference.table_id).collect()
    }

    pub fn set(&self, settings: Value) {
        self.control(Method::PATCH, "", settings);
    }

    pub fn fault(&self, fault: Value) {
        self.control(Method::POST, "/faults", fault);
    }

    pub fn other_account(&self) -> Value {
        self.control(Method::POST, "/accounts", json!({}))["key"].take()
    }

    pub fn log(&self) -> Value {
        self.control(Method::GET, "/log", json!({}))
    }

    /// How many jobs of a type the connector has started.
    pub fn jobs(&self, kind: &str) -> usize {
        self.log()["jobs"].as_array().unwrap().iter().filter(|job| job["type"] == kind).count()
    }

    fn control(&self, method: Method, path: &str, body: Value) -> Value {
        self.runtime.block_on(call(
            &self.http,
            method,
            format!("{}/control/projects/{}{path}", self.url, self.project),
            body,
        ))
    }
}

async fn call(http: &reqwest::Client, method: Method, url: String, body: Value) -> Value {
    let response = http.request(method, url).body(body.to_string()).send().await.unwrap();
    let (status, text) = (response.status(), response.text().await.unwrap());
    assert!(status.is_success(), "{text}");
    serde_json::from_str(&text).unwrap()
}

/// What must hold at the end of every test.
impl Drop for BigQuery {
    fn drop(&mut self) {
        if std::thread::panicking() {
            return;
        }
        let log = self.log();
        assert_eq!(log["unfired_faults"], 0, "a fault that the test ordered never fired");
        for statement in log["statements"].as_array().unwrap() {
            assert_eq!(statement["valid"], true, "zetasql refuses {statement:#}");
        }
        for name in self.tables().iter().filter(|name| name.starts_with("tailrace_")) {
            assert!(self.table(name)["expirationTime"].is_string(), "{name} would be left for good");
        }
    }
}
