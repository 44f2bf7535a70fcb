//! Projects as each released state format wrote them. The files under `stored/` never change.

use std::path::Path;

use serde_json::json;

use crate::harness::{Project, Ran, event_at};

fn restore(format: &str) -> Project {
    let (project, stored) =
        (Project::empty(), Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/e2e/stored").join(format));
    project.copy(stored.join("data").to_str().unwrap(), "data");
    std::fs::copy(stored.join("tailrace.toml"), project.path("tailrace.toml")).unwrap();
    std::fs::create_dir(project.path(".tailrace")).unwrap();
    for (dump, database) in [("state.sql", ".tailrace/state.db"), ("warehouse.sql", "warehouse.db")] {
        let database = rusqlite::Connection::open(project.path(database)).unwrap();
        database.execute_batch(&std::fs::read_to_string(stored.join(dump)).unwrap()).unwrap();
    }
    project
}

/// It died in a backfill, between a commit and its settling, and has a row set aside, a secret and a stopped pipeline.
#[test]
fn format_1_opens_whole_and_goes_on() {
    let project = restore("1");
    let status = project.tailrace("status --json").exits(0).json();
    let found =
        [&status[0]["unsettled"], &status[0]["backfill"]["status"], &status[0]["rejected"], &status[1]["lifecycle"]];
    assert_eq!(found, [&json!(true), &json!("active"), &json!(1), &json!("stopped")]);
    assert_eq!(project.tailrace("runs --json").exits(0).json().as_array().unwrap().len(), 5);
    project.tailrace("logs 3").exits(0).says("committed 1 row");
    project.tailrace("rejects list events").exits(0).says("soon");

    project.write("data/b.ndjson", event_at(4, "2026-04-09T00:00:00Z"));
    project.run();
    project.assert_events(0..5);
    assert_eq!(project.status()["rejected"], 1);

    project.configure("[connections.app]\nconnector = \"postgres\"\nurl = { secret = \"url\" }");
    Ran::of(project.command("validate").env("TAILRACE_MASTER_KEY", "A".repeat(43) + "=")).exits(0);
}
