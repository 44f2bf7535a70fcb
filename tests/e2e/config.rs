//! Wrong configs, each beside the message that it gets.

use crate::harness::{Kind, Project, Ran, events};

fn problems(config: &str) -> String {
    let project = Project::empty();
    project.write("tailrace.toml", config);
    project.tailrace("validate").exits(2).stderr
}

#[test]
fn every_problem_is_listed_with_its_line() {
    let config = r#"
[project]
timezone = "America/New York"

[limits]
memory = "lots"

[connections.warehouse]
connector = "bigquery"
datset = "sensorswave"
service_account = "key.json"

[connections.other]
connector = "sqllite"

[pipelines.events]
kind = "event"
source = { file = "data/*.csv", delimiter = ";;" }
destination = "warehose"
columns = { timestamp = "at" }
exclude_events = "$heartbeat"
table = { env = "UNSET" }

[pipelines.users]
kind = "users"
include_events = ["a"]

[pipline.more]
"#;
    insta::assert_snapshot!(problems(config));
}

#[test]
fn broken_toml_names_its_line_and_likely_cause() {
    let configs = ["[project]\nstate = “here”", "[project]\nstate = \"C:\\data\"", "[project]\n[project]"];
    insta::assert_snapshot!(configs.map(problems).concat());
}

#[test]
fn a_config_as_windows_saves_it_works() {
    let project = Project::events(Kind::Sqlite);
    project.add(events(0..2));
    let config = format!("\u{feff}{}", project.read("tailrace.toml").replace('\n', "\r\n"));
    project.write("tailrace.toml", &config);
    project.run();
    project.write("tailrace.toml", config.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    project.run();
    project.assert_events(0..2);
}

#[test]
fn any_text_may_come_from_the_environment() {
    let project = Project::with(Kind::Sqlite, "events", "include_events = [{ env = \"EVENT\" }]");
    project.edit("\"warehouse.db\"", "{ env = \"DB\" }");
    project.add(events(0..2) + "{\"time\":1776065400,\"event\":\"other\"}\n");
    Ran::of(project.command("run").envs([("EVENT", "e"), ("DB", "warehouse.db")])).exits(0);
    project.assert_events(0..2);
}

#[test]
fn a_connector_from_a_file_needs_its_digest_and_its_grant() {
    let project = Project::events(Kind::Sqlite);
    project.write("my.wasm", tailrace::host().bundled.iter().find(|(name, _)| *name == "sqlite").unwrap().1);
    project.add(events(0..2));
    project.edit("\"sqlite\"", "{ path = \"my.wasm\", sha256 = \"00\" }");
    project.tailrace("run").exits(2).says("SHA-256");
    project.edit(", sha256 = \"00\"", "");
    project.tailrace("validate").exits(2).says("sqlite = \"warehouse.db\"");
    project.edit("path = \"warehouse.db\"", "path = \"warehouse.db\"\ngrant = { sqlite = \"warehouse.db\" }");
    project.run();
    project.assert_events(0..2);
}

#[test]
fn a_connection_cannot_be_pointed_at_the_state() {
    let project = Project::events(Kind::Sqlite);
    project.edit("warehouse.db", "data/../.tailrace/state.db");
    project.tailrace("validate").exits(2);
}
