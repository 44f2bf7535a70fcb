//! Finding, creating and deleting tables.

use std::time::{Duration, SystemTime};

use serde_json::{Value as Json, json};
use tailrace_sdk::http::{Request, encode};
use tailrace_sdk::sql::{FoundColumn, check_columns, refuse_differences};
use tailrace_sdk::{Column, ColumnType, Error, Result, Table, TableState, log};

use crate::api::{Api, items, number, text};

/// How long a scratch table outlives a crash. Longer than any one call may take.
const SCRATCH_LIFE: Duration = Duration::from_secs(24 * 3600);

pub fn prepare(api: &Api, table: &Table, create: bool) -> Result<Option<TableState>> {
    check_name(&table.name)?;
    // A missing dataset must not pass for a missing table.
    api.location()?;
    let mut found = get(api, &table.name)?;
    if found.is_none() && create {
        let mut resource = json!({"tableReference": reference(api, &table.name), "schema": schema(&table.columns)});
        if let Some(column) = &table.partition_by {
            resource["timePartitioning"] = json!({"type": "DAY", "field": column});
        }
        if !table.cluster_by.is_empty() {
            resource["clustering"] = json!({"fields": table.cluster_by});
        }
        if insert(api, &resource)? {
            log::info(format!("created the table {}", address(api, &table.name)));
        }
        found = Some(get(api, &table.name)?.ok_or_else(|| Error::retry("the new table is not visible yet"))?);
    }
    let Some(found) = found else { return Ok(None) };

    let address = address(api, &table.name);
    refuse_differences(&address, &differences(table, &found))?;
    if found.get("expirationTime").or_else(|| found["timePartitioning"].get("expirationMs")).is_some() {
        log::warn(format!(
            "{address} or its partitions are set to expire, and BigQuery will then delete rows. If that came from the \
             dataset's default and is not wanted, clear the table's expiration."
        ));
    }
    let empty = number(&found["numRows"]) == Some(0) && found.get("streamingBuffer").is_none();
    Ok(Some(TableState { address, generation: text(&found["creationTime"]).into(), empty }))
}

/// Creates an unpartitioned table whose expiry is set at once, so that no crash can leave it for good.
pub fn create_scratch(api: &Api, name: &str, columns: &[Column]) -> Result<()> {
    let expiry = (SystemTime::now() + SCRATCH_LIFE).duration_since(SystemTime::UNIX_EPOCH).map_err(Error::bug)?;
    let expiry = expiry.as_millis().to_string();
    let resource = json!({"tableReference": reference(api, name), "schema": schema(columns), "expirationTime": expiry});
    insert(api, &resource).map(drop)
}

pub fn get(api: &Api, name: &str) -> Result<Option<Json>> {
    api.json_unless(&request(api, "GET", name), 404)
}

pub fn delete(api: &Api, name: &str) -> Result<()> {
    api.send(&request(api, "DELETE", name), &[404]).map(drop)
}

/// `project.dataset.table`.
pub fn address(api: &Api, name: &str) -> String {
    format!("{}.{name}", api.config.dataset_address())
}

pub fn reference(api: &Api, name: &str) -> Json {
    json!({"projectId": api.config.project(), "datasetId": api.config.dataset, "tableId": name})
}

pub fn schema(columns: &[Column]) -> Json {
    let field = |column: &Column| json!({"name": column.name, "type": type_name(column.kind), "mode": "NULLABLE"});
    json!({"fields": columns.iter().map(field).collect::<Json>()})
}

fn request(api: &Api, method: &str, name: &str) -> Request<'static> {
    api.dataset(method, &format!("/tables/{}", encode(name)))
}

/// Whether this call made the table.
fn insert(api: &Api, resource: &Json) -> Result<bool> {
    Ok(api.json_unless(&api.dataset("POST", "/tables").json(resource), 409)?.is_some())
}

fn type_name(kind: ColumnType) -> &'static str {
    match kind {
        ColumnType::Int64 => "INT64",
        ColumnType::Text => "STRING",
        ColumnType::Datetime => "DATETIME",
        ColumnType::Json => "JSON",
    }
}

fn check_name(name: &str) -> Result<()> {
    let allowed = |c: char| !c.is_ascii() || c.is_ascii_alphanumeric() || "_- ".contains(c);
    if !name.is_empty() && name.len() <= 1024 && name.chars().all(allowed) {
        return Ok(());
    }
    Err(Error::config(format!("{name:?} is no BigQuery table name"))
        .remedy("Use letters, digits, underscores, dashes and spaces. The dataset goes in the connection."))
}

fn differences(table: &Table, found: &Json) -> Vec<String> {
    if found["type"] != "TABLE" {
        return vec![format!("it is a {}, not a table", text(&found["type"]))];
    }
    let column = |field: &Json| {
        let kind = text(&field["type"]).replace("INTEGER", "INT64");
        FoundColumn {
            name: text(&field["name"]).into(),
            kind: if field["mode"] == "REPEATED" { format!("ARRAY<{kind}>") } else { kind },
            required: field["mode"] == "REQUIRED",
        }
    };
    let columns: Vec<_> = items(&found["schema"]["fields"]).iter().map(column).collect();
    let mut differences = check_columns(table, &columns, type_name);

    // Clustering is the user's to tune, but the statements here count on the partitioning.
    let partitioning = &found["timePartitioning"];
    match &table.partition_by {
        Some(column) if partitioning["type"] != "DAY" || !text(&partitioning["field"]).eq_ignore_ascii_case(column) => {
            differences.push(format!("it is not partitioned by day on {column}"));
        }
        None if found["requirePartitionFilter"] == true => differences.push("it requires a partition filter".into()),
        _ => {}
    }
    differences
}
