//! The tables that BigQuery gets, and real data in them.

use serde_json::json;

use crate::harness::{Kind, Project, provided};

fn both_pipelines() -> Project {
    let users = "[pipelines.users]\nkind = \"users\"\nsource = { files = \"users.*\" }\ndestination = \"warehouse\"";
    Project::with(Kind::BigQuery, "events", users)
}

#[test]
fn the_tables_are_created_as_documented() {
    let project = both_pipelines();
    project.run();
    let columns = |table: &serde_json::Value| {
        let fields = table["schema"]["fields"].as_array().unwrap().iter();
        let column = |field: &serde_json::Value| format!("{} {}", field["name"], field["type"]).replace('"', "");
        fields.map(column).collect::<Vec<_>>().join(", ").replace("INTEGER", "INT64")
    };
    let (events, users) =
        (project.bigquery().table("sensorswave_events"), project.bigquery().table("sensorswave_users"));
    assert_eq!(
        columns(&events),
        "time DATETIME, distinct_id STRING, trace_id STRING, ssid INT64, anon_id STRING, login_id STRING, \
         event STRING, properties JSON, user_properties JSON, received_at DATETIME"
    );
    assert_eq!([&events["timePartitioning"]["type"], &events["timePartitioning"]["field"]], ["DAY", "time"]);
    assert_eq!(
        columns(&users),
        "ssid INT64, login_id STRING, anon_id STRING, properties JSON, created_at DATETIME, updated_at DATETIME"
    );
    assert_eq!(users["clustering"]["fields"], json!(["ssid"]));
}

#[test]
fn the_documented_queries_work() {
    let project = both_pipelines();
    let properties = json!({
        "order_id": "A-1", "total_amount": 67.174118, "item_count": 3, "page_url": "/cart",
        "address": {"city": "上海"}, "purchase_at": "2026-04-13T15:30:00+08:00",
    });
    let event = json!({
        "time": "2026-04-13T07:30:00.123999Z", "event": "purchase", "ssid": 1_234_567_890_123_456_789_u64,
        "properties": properties,
    });
    project.add(format!("{event}\n"));
    project.write("users.csv", "ssid,login_id,membership_level,updated_at\n7,ann,gold,2026-04-13 07:30:00\n8,bo,,\n");
    project.run();

    let table = |name| format!("`{}.sensorswave.sensorswave_{name}`", project.bigquery().project);
    let (events, users) = (table("events"), table("users"));
    let purchases = format!(
        r#"SELECT time, event, JSON_VALUE(properties, '$."order_id"') AS order_id,
           CAST(JSON_VALUE(properties, '$."total_amount"') AS FLOAT64) AS total_amount
           FROM {events} WHERE event = 'purchase' AND time >= DATETIME '2026-04-01 00:00:00' LIMIT 100"#
    );
    assert_eq!(project.sql(&purchases), [["2026-04-13T07:30:00.123000", "purchase", "A-1", "67.174118"]]);
    let members = format!(
        r#"SELECT ssid, login_id, JSON_VALUE(properties, '$."membership_level"') AS membership_level, updated_at
           FROM {users} WHERE JSON_VALUE(properties, '$."membership_level"') IS NOT NULL LIMIT 100"#
    );
    assert_eq!(project.sql(&members), [["7", "ann", "gold", "2026-04-13T07:30:00"]]);
    let others = format!(
        r#"SELECT DATETIME(TIMESTAMP(time, 'UTC'), 'America/New_York'), JSON_VALUE(properties, '$."page_url"'),
           CAST(JSON_VALUE(properties, '$."item_count"') AS INT64), JSON_QUERY(properties, '$."address"'),
           JSON_VALUE(properties, '$.purchase_at'), ssid, user_properties IS NULL FROM {events}"#
    );
    let expected = ["2026-04-13T03:30:00.123000", "/cart", "3", r#"{"city":"上海"}"#, "2026-04-13 07:30:00.000"];
    assert_eq!(project.sql(&others), [[&expected[..], &["1234567890123456789", "true"]].concat()]);

    let mut query = project.command("query warehouse --json");
    let ran = crate::harness::Ran::of(query.arg("SELECT ssid, event FROM sensorswave_events")).exits(0);
    assert_eq!(
        ran.json(),
        json!({"columns": ["ssid", "event"], "rows": [[1_234_567_890_123_456_789_u64, "purchase"]]})
    );
}

#[test]
fn awkward_json_lands_with_every_digit_and_each_change_counted() {
    let project = Project::events(Kind::BigQuery);
    let properties = r#"{"wide":18446744073709551617,"odd":9007199254740993,"t":"hi \ud83d","k":1,"k":2,"a":{"b":1}}"#;
    project.add(format!("{{\"time\":1776065400,\"event\":\"e\",\"properties\":{properties}}}\n"));
    assert_eq!(project.run()["changes"], json!({"wide_numbers": 1, "broken_surrogates": 1, "duplicate_keys": 1}));
    let values = ["wide", "odd", "t", "k", "a.b"].map(|path| format!("JSON_VALUE(properties, '$.{path}')")).join(", ");
    let found = project.sql(&format!("SELECT {values} FROM sensorswave_events"));
    assert_eq!(found, [["18446744073709551617", "9007199254740993", "hi \u{fffd}", "2", "1"]]);
}

#[test]
fn every_flight_of_2013_lands_once() {
    let path = provided("TAILRACE_TEST_DATA") + "/flights.csv";
    let text = std::fs::read_to_string(&path).unwrap();
    let column = text.lines().next().unwrap().split(',').position(|name| name == "distance").unwrap();
    let distances = text.lines().skip(1).map(|line| line.split(',').nth(column).unwrap().parse::<u64>().unwrap());
    let (rows, distance) = distances.fold((0_u64, 0), |(rows, sum), distance| (rows + 1, sum + distance));
    assert_eq!(rows, 336_776);

    let mapping = "columns = { time = \"time_hour\", distinct_id = \"tailnum\" }\nconstants = { event = \"flight\" }\n\
                   null_values = [\"NA\"]\nearliest_time = \"2013-01-01\"";
    let project = Project::with(Kind::BigQuery, "events", mapping);
    project.edit("\"data\"", &format!("{path:?}"));
    assert_eq!(project.run()["rows"], rows);
    let query = "SELECT count(*), sum(CAST(JSON_VALUE(properties, '$.distance') AS INT64)) FROM sensorswave_events";
    assert_eq!(project.sql(query), [[rows.to_string(), distance.to_string()]]);

    let before = project.bigquery().log()["requests"].take();
    assert_eq!(project.run()["rows"], 0);
    assert_eq!(project.bigquery().log()["requests"], before);
}

#[test]
fn rows_on_more_days_than_one_job_may_touch_all_land() {
    let project = Project::with(Kind::BigQuery, "events", "earliest_time = \"2000-01-01\"");
    let event = |day: u64| format!("{{\"time\":{},\"event\":\"e\",\"ssid\":{day}}}\n", (12_000 + day) * 86_400);
    project.add((0..4_001).map(event).collect::<String>());
    project.run();
    project.assert_events(0..4_001);
    project.remove(".tailrace");
    project.add(event(4_001));
    project.run();
    project.assert_events(0..4_002);
}
