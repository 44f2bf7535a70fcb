//! The everyday commands.

use serde_json::json;

use crate::harness::{Kind, Project, Ran, events};

fn query(project: &Project, connection: &str, sql: &str) -> Ran {
    Ran::of(project.command("query").args([connection, sql]))
}

#[test]
fn init_writes_a_project_that_runs() {
    let project = Project::empty();
    project.tailrace("run").exits(2).says("tailrace init");
    project.tailrace("init").exits(0);
    project.tailrace("validate").exits(0).says("2 pipelines, 1 connection");
    project.tailrace("run").exits(0).says("events: 9 rows sent").says("1 row filtered out").says("users: 4 rows sent");
    let levels =
        query(&project, "local", "SELECT ssid, properties ->> 'membership_level' AS level FROM sensorswave_users");
    assert_eq!(levels.exits(0).stdout, "ssid  level\n1001  gold\n1002  silver\n1003  free\n");
    project.tailrace("run").exits(0).says("events: nothing new");
    project.tailrace("init").exits(2).says("exists already");
}

#[test]
fn history_shows_what_each_run_did() {
    let project = Project::events(Kind::Sqlite);
    project.tailrace("status").exits(0).says("never");
    project.add(events(0..4));
    project.run();
    project.write("data/rows.ndjson", events(4..6));
    project.tailrace("run").exits(1);
    project.tailrace("status").exits(0).says("failed at").says("--resend");
    project.tailrace("runs events").exits(0).says("2026-04-01 07:30:00Z to 2026-04-02 07:30:00Z");
    let runs = project.tailrace("runs --json").json();
    assert_eq!([&runs[0]["error"]["kind"], &runs[1]["rows"]], [&json!("held"), &json!(4)]);
    project.tailrace("logs 1").exits(0).says("committed 4 rows");
    project.tailrace("logs 3").exits(2).says("there is no run 3");
    project.tailrace("runs evnts").exits(2).says("Did you mean `events`?");
}

#[test]
fn preview_shows_the_mapping_and_writes_nothing() {
    let project = Project::with(Kind::Sqlite, "events", "columns = { time = \"at\" }");
    project.write("data/a.csv", "at,event,plan\n2026-04-01 10:00:00,sign_up,free\nnever,sign_up,free\n");
    let preview = project.tailrace("preview events --json").exits(0).json();
    assert_eq!([&preview["fields"][0]["field"], &preview["fields"][0]["target"]], ["at", "time"]);
    assert_eq!(preview["rows"][0][0], "2026-04-01 10:00:00.000");
    project.tailrace("preview events").exits(0).says("Would be set aside: data/a.csv:3");
    assert!(!project.path(".tailrace").exists() && !project.path("warehouse.db").exists());
}

#[test]
fn a_csv_saved_a_moment_ago_with_no_last_line_end_goes_whole() {
    let project = Project::events(Kind::Sqlite);
    project.run();
    project.write("data/a.csv", "time,event,ssid\n2026-04-01,e,0\n2026-04-01,e,1");
    project.run();
    project.assert_events(0..2);
}

#[test]
fn a_path_that_never_existed_is_an_error_and_an_empty_folder_is_not() {
    let project = Project::events(Kind::Sqlite);
    project.tailrace("run").exits(0).says("no file matches data");
    for (from, to) in [("\"data\"", "\"dat/*.csv\""), ("dat/*.csv", "data/typo.csv")] {
        project.edit(from, to);
        for command in ["run", "preview events"] {
            project.tailrace(command).exits(2).says("doesn't exist");
        }
    }
}

#[test]
fn names_and_values_stay_text() {
    let project = Project::with(Kind::Sqlite, "events", "table = 'a\"; DROP TABLE b; --'");
    project.add("{\"time\":1776065400,\"event\":\"\\u001b[2J'); --\"}\n");
    project.run();
    let ran = query(&project, "warehouse", "SELECT event FROM \"a\"\"; DROP TABLE b; --\"").exits(0);
    assert_eq!(ran.stdout, "event\n\\u{1b}[2J'); --\n");
    query(&project, "warehouse", "SELEC 1").says("syntax error");
}

#[test]
fn a_project_can_be_moved_and_run_from_elsewhere() {
    let project = Project::empty();
    project.tailrace("init --config first/tailrace.toml").exits(0);
    project.tailrace("run --config first/tailrace.toml").exits(0);
    project.copy("first", "second");
    project.remove("first");
    assert_eq!(project.tailrace("run --json --config second/tailrace.toml").exits(0).json()[0]["rows"], 0);
}

#[test]
fn a_state_from_a_newer_version_or_a_damaged_one_is_refused() {
    let project = Project::events(Kind::Sqlite);
    project.run();
    let state = rusqlite::Connection::open(project.path(".tailrace/state.db")).unwrap();
    state.execute("INSERT INTO format VALUES (999)", []).unwrap();
    drop(state);
    project.tailrace("run").exits(2).says("format 999");
    project.write(".tailrace/state.db", "x".repeat(5000));
    project.tailrace("run").exits(1).says("Restore the state folder");
}
