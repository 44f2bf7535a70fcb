//! The operator's own queries.

use serde_json::{Value as Json, json};
use tailrace_sdk::http::encode;
use tailrace_sdk::{Backoff, Error, Result, ResultSet, Value, sql, unique_id};

use crate::api::{Api, items, number, text};

/// A result is held whole, so it is for looking at and not for export.
const MAX_ROWS: u64 = 100_000;
const PAGE_ROWS: u64 = 10_000;

pub fn run(api: &Api, sql: &str) -> Result<ResultSet> {
    let location = api.location()?;
    let request = json!({
        "query": sql,
        "useLegacySql": false,
        "location": location,
        "defaultDataset": {"projectId": api.config.project(), "datasetId": api.config.dataset},
        // Keeps a repeated request from changing data twice.
        "requestId": unique_id(),
        "maxResults": PAGE_ROWS,
        "formatOptions": {"useInt64Timestamp": true},
    });
    let mut page: Json = api.send(&api.jobs("POST", "queries").json(&request), &[])?.json()?;
    let path = format!("queries/{}", encode(text(&page["jobReference"]["jobId"])));
    let mut result = ResultSet { columns: Vec::new(), rows: Vec::new() };
    let mut backoff = Backoff::default();
    loop {
        let mut next = api
            .jobs("GET", &path)
            .query("location", location)
            .query("maxResults", &PAGE_ROWS.to_string())
            .query("formatOptions.useInt64Timestamp", "true");
        if page["jobComplete"] == true {
            add_page(&mut result, &page)?;
            let Some(token) = page["pageToken"].as_str() else { return Ok(result) };
            next = next.query("pageToken", token);
        } else {
            backoff.pause();
        }
        page = api.send(&next, &[])?.json()?;
    }
}

fn add_page(result: &mut ResultSet, page: &Json) -> Result<()> {
    if let Some(total) = number(&page["totalRows"]).filter(|&total| total > MAX_ROWS) {
        return Err(Error::config(format!("the query returns {total} rows, and at most {MAX_ROWS} can be shown"))
            .remedy("Add a LIMIT."));
    }
    let fields = items(&page["schema"]["fields"]);
    result.columns = fields.iter().map(|field| text(&field["name"]).into()).collect();
    for row in items(&page["rows"]) {
        let cells = fields.iter().zip(items(&row["f"]));
        result.rows.push(cells.map(|(field, cell)| flatten(decode(field, &cell["v"]))).collect());
    }
    Ok(())
}

/// Turns the API's nested `f` and `v` objects, in which every scalar is a string, into plain JSON.
fn decode(field: &Json, value: &Json) -> Json {
    let plain = match value {
        Json::Array(elements) => return elements.iter().map(|element| decode(field, &element["v"])).collect(),
        Json::Object(record) => {
            let members = items(&field["fields"]).iter().zip(record.get("f").map_or(&[][..], items));
            return members.map(|(field, cell)| (text(&field["name"]), decode(field, &cell["v"]))).collect();
        }
        Json::String(plain) => plain,
        _ => return value.clone(),
    };
    let typed = match text(&field["type"]) {
        "INTEGER" | "INT64" => plain.parse::<i64>().ok().map(Json::from),
        "FLOAT" | "FLOAT64" => plain.parse().ok().and_then(serde_json::Number::from_f64).map(Json::from),
        "BOOLEAN" | "BOOL" => plain.parse::<bool>().ok().map(Json::from),
        "DATETIME" => Some(plain.replace('T', " ").into()),
        "TIMESTAMP" => plain.parse().ok().and_then(|micros| sql::datetime(micros).ok()).map(|at| (at + " UTC").into()),
        _ => None,
    };
    typed.unwrap_or_else(|| value.clone())
}

fn flatten(value: Json) -> Value {
    match value {
        Json::Null => Value::Null,
        Json::Bool(value) => Value::Boolean(value),
        Json::Number(number) => {
            number.as_i64().map_or(Value::Real(number.as_f64().unwrap_or(f64::NAN)), Value::Integer)
        }
        Json::String(text) => Value::Text(text),
        nested => Value::Text(nested.to_string()),
    }
}
