//! Tables and sources that change under a pipeline.

use crate::harness::{Kind, Project, events, on_each_warehouse};

on_each_warehouse! {
    a_dropped_table_holds_the_pipeline_until_the_operator_resends,
    a_table_made_anew_holds_the_pipeline_until_the_operator_goes_on,
    another_table_never_inherits_the_cursor_in_silence,
    a_table_of_another_shape_is_refused,
    a_rewritten_file_is_held_while_other_files_flow,
    a_renamed_or_rotated_file_is_not_sent_again,
    two_pipelines_can_share_a_table,
}

fn delivered(kind: Kind) -> Project {
    let project = Project::events(kind);
    project.add(events(0..10));
    project.run();
    project
}

fn a_dropped_table_holds_the_pipeline_until_the_operator_resends(kind: Kind) {
    let project = delivered(kind);
    project.sql("DROP TABLE sensorswave_events");
    project.add(events(10..20));
    project.tailrace("run").exits(1).says("doesn't exist").says("tailrace run events --resend");
    project.tailrace("run events --resend").exits(0);
    project.add(events(20..30));
    assert_eq!(project.run()["rows"], 10);
    project.assert_events(0..30);
}

fn a_table_made_anew_holds_the_pipeline_until_the_operator_goes_on(kind: Kind) {
    let project = delivered(kind);
    project.sql("DROP TABLE sensorswave_events");
    project.write(
        "other.toml",
        project.read("tailrace.toml").replace("\"data\"", "\"data/*.csv\"") + "[project]\nstate = \"b\"",
    );
    project.tailrace("run --config other.toml").exits(0);
    project.add(events(10..20));
    project.tailrace("run").exits(1).says("made anew");
    project.tailrace("run events --go-on").exits(0);
    project.assert_events(10..20);
}

fn another_table_never_inherits_the_cursor_in_silence(kind: Kind) {
    let project = delivered(kind);
    project.edit("kind = ", "table = \"sensorswave_other\"\nkind = ");
    project.tailrace("run").exits(1).says("earlier rows went to");
    project.tailrace("run events --resend").exits(0);
    assert_eq!(project.sql("SELECT count(*) FROM sensorswave_other"), [["10"]]);
}

fn a_table_of_another_shape_is_refused(kind: Kind) {
    let project = Project::events(kind);
    project.sql("CREATE TABLE sensorswave_events (time INT64, event STRING)");
    project.add(events(0..10));
    project.tailrace("run").exits(2).says("another shape").says("it has no column ssid").says("time is INT64");
    assert_eq!(project.sql("SELECT count(*) FROM sensorswave_events"), [["0"]]);
}

fn a_rewritten_file_is_held_while_other_files_flow(kind: Kind) {
    let project = delivered(kind);
    project.write("data/rows.ndjson", events(10..14) + &events(0..10));
    project.write("data/other.ndjson", events(14..20));
    project.tailrace("run").exits(1).says("rows.ndjson").says("tailrace run events --resend");
    assert_eq!(project.sql("SELECT count(*) FROM sensorswave_events"), [["16"]]);
    project.tailrace("run").exits(1).says("rows.ndjson");
    project.tailrace("run events --resend").exits(0);
    assert_eq!(project.run()["rows"], 0);
    project.assert_events(0..20);
}

fn a_renamed_or_rotated_file_is_not_sent_again(kind: Kind) {
    let project = delivered(kind);
    project.add(events(10..15));
    std::fs::rename(project.path("data/rows.ndjson"), project.path("data/rows.1.ndjson")).unwrap();
    project.add(events(15..20));
    assert_eq!(project.run()["rows"], 10);
    assert!(std::process::Command::new("gzip").arg(project.path("data/rows.1.ndjson")).status().unwrap().success());
    project.edit("\"data\"", "\"data/rows*\"");
    project.tailrace("run").exits(0).says("the source has changed").says("nothing new");
    project.assert_events(0..20);
}

fn two_pipelines_can_share_a_table(kind: Kind) {
    let second =
        "[pipelines.second]\nkind = \"events\"\nsource = { files = \"second.ndjson\" }\ndestination = \"warehouse\"";
    let project = Project::with(kind, "events", second);
    for start in [0, 20] {
        project.add(events(start..start + 10));
        crate::harness::append(&project.path("second.ndjson"), &events(start + 10..start + 20));
        project.run();
    }
    project.assert_events(0..40);
}
