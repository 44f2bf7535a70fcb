//! Requests to BigQuery's REST API.

use std::cell::OnceCell;

use serde_json::Value as Json;
use tailrace_sdk::http::{Request, Response, encode};
use tailrace_sdk::{Error, ErrorKind, Result, retry};

use crate::config::{CREDENTIAL, Config};
use crate::failure;

pub struct Api {
    pub config: Config,
    location: OnceCell<String>,
}

impl Api {
    pub fn new(config: Config) -> Self {
        Self { config, location: OnceCell::new() }
    }

    /// A request for `path` under the dataset.
    pub fn dataset(&self, method: &str, path: &str) -> Request<'static> {
        let (project, dataset) = (encode(self.config.project()), &self.config.dataset);
        self.request(method, &format!("bigquery/v2/projects/{project}/datasets/{dataset}{path}"))
    }

    /// A request for `path` under the project that runs jobs.
    pub fn jobs(&self, method: &str, path: &str) -> Request<'static> {
        self.request(method, &format!("bigquery/v2/projects/{}/{path}", encode(self.config.job_project())))
    }

    pub fn upload(&self) -> Request<'static> {
        let path = format!("upload/bigquery/v2/projects/{}/jobs", encode(self.config.job_project()));
        self.request("POST", &path).query("uploadType", "resumable")
    }

    fn request(&self, method: &str, path: &str) -> Request<'static> {
        Request::new(method, format!("{}/{path}", self.config.endpoint())).credential(CREDENTIAL)
    }

    /// Sends a request that is safe to repeat, through passing faults. Statuses in `expected` are not errors.
    pub fn send(&self, request: &Request, expected: &[u16]) -> Result<Response> {
        retry(|| self.send_once(request, expected))
    }

    pub fn send_once(&self, request: &Request, expected: &[u16]) -> Result<Response> {
        let response = request.send()?;
        if response.is_success() || expected.contains(&response.status) {
            Ok(response)
        } else {
            Err(failure::of_response(&self.config, &response))
        }
    }

    /// The reply's JSON, or `None` if its status is `absent`.
    pub fn json_unless(&self, request: &Request, absent: u16) -> Result<Option<Json>> {
        let response = self.send(request, &[absent])?;
        (response.status != absent).then(|| response.json()).transpose()
    }

    /// The dataset's location. Outside the US and EU, a job can't be found without it.
    pub fn location(&self) -> Result<&str> {
        if let Some(location) = self.location.get() {
            return Ok(location);
        }
        let dataset = match self.json_unless(&self.dataset("GET", ""), 404) {
            Ok(Some(dataset)) => dataset,
            Ok(None) => return Err(failure::no_dataset(&self.config, ErrorKind::Config)),
            Err(error) if error.message.contains("bigquery.datasets.get") => {
                return Err(failure::no_dataset(&self.config, ErrorKind::Permission));
            }
            Err(error) => return Err(error),
        };
        let location = dataset["location"].as_str().ok_or_else(|| Error::bug("the dataset has no location"))?;
        Ok(self.location.get_or_init(|| location.to_owned()))
    }
}

/// The API sends 64-bit integers as strings.
pub fn number(value: &Json) -> Option<u64> {
    value.as_str()?.parse().ok()
}

pub fn text(value: &Json) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn items(value: &Json) -> &[Json] {
    value.as_array().map_or(&[], Vec::as_slice)
}
