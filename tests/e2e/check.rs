//! The connection test.

use serde_json::{Value, json};

use crate::harness::{Kind, Project};

const STEPS: [&str; 6] = ["credentials", "authentication", "dataset", "create table", "load job", "query"];

/// Asserts that the steps before `step` pass, that it fails with these words, and that nothing is left behind.
#[track_caller]
fn assert_fails(project: &Project, step: &str, cause: &str, remedy: &str) {
    let steps = project.tailrace("check --json").exits(1).json()[0]["steps"].take();
    let at = STEPS.iter().position(|&name| name == step).unwrap();
    let statuses: Vec<&Value> = steps.as_array().unwrap().iter().map(|step| &step["status"]).collect();
    assert_eq!(statuses, [vec!["passed"; at], vec!["failed"], vec!["skipped"; 5 - at]].concat(), "{steps:#}");
    let error = &steps[at]["error"];
    assert!(error["message"].as_str().unwrap().contains(cause), "{error}");
    assert!(error["remedy"].as_str().unwrap().contains(remedy), "{error}");
    assert_eq!(project.bigquery().tables(), [""; 0]);
}

#[test]
fn six_steps_pass_with_the_least_privilege_role_and_leave_nothing() {
    let project = Project::events(Kind::BigQuery);
    let ran = project.tailrace("check events").exits(0);
    let steps = ran.stdout.lines().filter_map(|line| line.strip_prefix("  ok       ")?.split(':').next());
    assert_eq!(steps.collect::<Vec<_>>(), STEPS);
    assert_eq!(project.bigquery().tables(), [""; 0]);
}

#[test]
fn a_key_with_missing_fields_names_them() {
    let project = Project::events(Kind::BigQuery);
    let mut key = project.bigquery().key.clone();
    key.as_object_mut().unwrap().retain(|name, _| name != "client_email" && name != "token_uri");
    project.write("key.json", key.to_string());
    assert_fails(&project, "credentials", "client_email", "key");
    project.tailrace("check").says("token_uri");
}

#[test]
fn a_disabled_account_fails_authentication() {
    let project = Project::events(Kind::BigQuery);
    project.bigquery().set(json!({"account_disabled": true}));
    assert_fails(&project, "authentication", "Authentication failed", "key");
}

#[test]
fn a_missing_or_unshared_dataset_is_named_and_never_created() {
    let project = Project::events(Kind::BigQuery);
    project.edit("\"sensorswave\"", "\"Sensorswave2\"");
    assert_fails(&project, "dataset", "does not exist or is not accessible", "BigQuery Data Editor");
    project.tailrace("run").exits(2).says("never creates a dataset");
    project.edit("\"Sensorswave2\"", "\"sensorswave\"");
    project.bigquery().set(json!({"deny": ["bigquery.datasets.get"]}));
    assert_fails(&project, "dataset", "does not exist or is not accessible", "BigQuery Data Editor");
}

#[test]
fn each_missing_permission_fails_its_step_and_names_the_role() {
    let project = Project::events(Kind::BigQuery);
    for (permission, step, role) in [
        ("bigquery.tables.create", "create table", "BigQuery Data Editor"),
        ("bigquery.tables.get", "create table", "BigQuery Data Editor"),
        ("bigquery.jobs.create", "load job", "BigQuery Job User"),
        ("bigquery.tables.updateData", "load job", "BigQuery Data Editor"),
        ("bigquery.tables.getData", "query", "BigQuery Data Editor"),
    ] {
        project.bigquery().set(json!({"deny": [permission]}));
        assert_fails(&project, step, permission, role);
    }
}

#[test]
fn a_vpc_service_controls_refusal_points_at_the_egress_ip() {
    let project = Project::events(Kind::BigQuery);
    project.bigquery().set(json!({"vpc_service_controls": true}));
    assert_fails(&project, "dataset", "VPC Service Controls", "egress IP");
}

#[test]
fn a_sqlite_file_is_checked_and_left_empty() {
    let project = Project::events(Kind::Sqlite);
    project.tailrace("check").exits(0).says("ok       write");
    assert_eq!(project.sql("SELECT count(*) FROM sqlite_schema"), [["0"]]);
    project.write("notes.txt", "This is no database, and must stay as it is.");
    project.edit("warehouse.db", "notes.txt");
    project.tailrace("check").exits(1).says("FAILED   open");
    assert_eq!(project.read("notes.txt"), "This is no database, and must stay as it is.");
}
