//! Rows that can't be delivered.

use serde_json::json;

use crate::harness::{Kind, Project, events};

const BAD: &str = "{\"time\":\"soon\",\"event\":\"e\"}\n";

fn lines(project: &Project) -> Vec<u64> {
    let rejects = project.tailrace("rejects list events --json --limit 1000").exits(0).json();
    rejects.as_array().unwrap().iter().map(|reject| reject["line"].as_u64().unwrap()).collect()
}

#[test]
fn bad_rows_are_set_aside_and_the_rest_delivered() {
    let project = Project::events(Kind::Sqlite);
    project.add(events(0..2) + BAD + &events(2..4) + "not \x1b[2J json\n");
    project.tailrace("run").exits(3).says("4 rows sent").says("2 rows set aside");
    project.assert_events(0..4);
    let first = project.tailrace("rejects list events --json").json()[0].take();
    assert_eq!(
        [&first["file"], &first["line"], &first["text"]],
        [&json!("data/rows.ndjson"), &json!(3), &json!(BAD.trim())]
    );
    assert!(first["reason"].as_str().unwrap().contains("soon"), "{first}");
    assert!(!project.tailrace("rejects list events").says("rows.ndjson:6").text().contains('\x1b'));
    project.tailrace("run").exits(0);
}

#[test]
fn a_row_is_set_aside_once_across_crashes_and_resends() {
    let project = Project::events(Kind::Sqlite);
    project.add(events(0..2) + BAD);
    project.crash("run", "sealed");
    assert_eq!(lines(&project), [0; 0]);
    project.crash("run", "committed");
    project.tailrace("run").exits(3);
    project.tailrace("run events --resend").exits(3);
    assert_eq!(lines(&project), [3]);
    project.assert_events(0..2);
}

#[test]
fn a_first_run_in_which_no_row_fits_fails_and_keeps_the_cursor() {
    let project = Project::events(Kind::Sqlite);
    project.add(events(0..3).replace("\"time\"", "\"at\""));
    project.tailrace("run").exits(1).says("none of 3 rows fit").says("rows.ndjson:1").says("--allow-rejects");
    assert_eq!(lines(&project), [0; 0]);
    project.edit("kind = ", "columns = { time = \"at\" }\nkind = ");
    project.run();
    project.assert_events(0..3);
}

#[test]
fn a_read_that_is_mostly_bad_fails_unless_that_is_allowed() {
    let project = Project::events(Kind::BigQuery);
    project.add(events(0..1));
    project.run();
    project.add(BAD.repeat(99));
    project.tailrace("run").exits(3);
    assert_eq!(project.bigquery().jobs("load"), 1, "a window with no rows needs no job");
    project.add(events(1..50) + &BAD.repeat(51));
    project.tailrace("run").exits(1).says("51 rows of 100 don't fit");
    project.assert_events(0..1);
    project.tailrace("run --allow-rejects").exits(3);
    project.assert_events(0..50);
    assert_eq!(lines(&project).len(), 150);
}
