//! Jobs. Each has an ID of our choosing, which BigQuery accepts once: that is what makes repeating a request safe.

use serde_json::{Value as Json, json};
use tailrace_sdk::{Backoff, Column, Error, Result, log};

use crate::api::{Api, number, text};
use crate::{failure, table};

const NONCE_LABEL: &str = "tailrace_nonce";
/// How long a job that is known to exist may go on being "not found". Google's own client waits as long.
const VISIBILITY_MS: u64 = 200_000;

/// A job that has ended.
pub struct Job(Json);

impl Job {
    /// Why it failed. `status.errors` is no sign of that, as a success can have some.
    pub fn failure(&self, api: &Api) -> Option<Error> {
        self.0["status"].get("errorResult").map(|result| failure::of_job(&api.config, result))
    }

    pub fn succeeded(self, api: &Api) -> Result<Self> {
        self.failure(api).map_or(Ok(self), Err)
    }

    pub fn nonce(&self) -> &str {
        text(&self.0["configuration"]["labels"][NONCE_LABEL])
    }

    pub fn rows(&self) -> Option<u64> {
        let statistics = &self.0["statistics"];
        number(&statistics["load"]["outputRows"]).or_else(|| number(&statistics["query"]["numDmlAffectedRows"]))
    }

    pub fn bytes_billed(&self) -> u64 {
        number(&self.0["statistics"]["query"]["totalBytesBilled"]).unwrap_or(0)
    }
}

/// The request for a job, whose `configuration` is a [`load`] or a query.
pub fn resource(api: &Api, id: &str, nonce: &str, mut configuration: Json) -> Result<Json> {
    configuration["labels"] = json!({NONCE_LABEL: nonce});
    let reference = json!({"projectId": api.config.job_project(), "jobId": id, "location": api.location()?});
    Ok(json!({"jobReference": reference, "configuration": configuration}))
}

/// Appends to a table that must exist: one made afresh would hide the loss of what it held.
pub fn load(api: &Api, table: &str, columns: &[Column], format: &str) -> Json {
    json!({"load": {
        "destinationTable": table::reference(api, table),
        "schema": table::schema(columns),
        "sourceFormat": format,
        "useAvroLogicalTypes": format == "AVRO",
        "createDisposition": "CREATE_NEVER",
        "writeDisposition": "WRITE_APPEND",
    }})
}

/// Runs SQL as the job `id`, or adopts the job that already has that ID.
pub fn query(api: &Api, id: &str, nonce: &str, sql: &str) -> Result<Job> {
    log::debug(format!("job {id}: {sql}"));
    let job = resource(api, id, nonce, json!({"query": {"query": sql, "useLegacySql": false}}))?;
    let started = api.json_unless(&api.jobs("POST", "jobs").json(&job), 409)?;
    wait(api, id, started)
}

/// The job with this ID once it has ended, or `None` if there is none to be found.
pub fn find(api: &Api, id: &str) -> Result<Option<Job>> {
    get(api, id)?.map(|job| wait(api, id, Some(job))).transpose()
}

/// Waits for the end of a job that exists, given what was last heard of it.
pub fn wait(api: &Api, id: &str, mut heard: Option<Json>) -> Result<Job> {
    let mut backoff = Backoff::default();
    loop {
        match heard {
            Some(job) if job["status"]["state"] == "DONE" => return Ok(Job(job)),
            None if backoff.waited_ms() > VISIBILITY_MS => {
                return Err(Error::retry(format!("BigQuery has the job {id} but can't find it")));
            }
            _ => backoff.pause(),
        }
        heard = get(api, id)?;
    }
}

fn get(api: &Api, id: &str) -> Result<Option<Json>> {
    api.json_unless(&api.jobs("GET", &format!("jobs/{id}")).query("location", api.location()?), 404)
}
