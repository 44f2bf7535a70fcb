//! BigQuery misbehaving, in each way that it is known to.

use serde_json::{Value, json};

use crate::harness::{Kind, Project, events, noise};

/// One run must get past each fault with every row there once.
fn survives(project: &Project, rows: impl Fn(u64) -> String, count: u64, faults: &[Value]) {
    for (round, fault) in (0..).zip(faults) {
        project.add(rows(round * count));
        project.bigquery().fault(fault.clone());
        project.run();
        assert_eq!(project.bigquery().log()["unfired_faults"], 0, "{fault}");
        let table = project.bigquery().tables().concat();
        let expected = ((round + 1) * count).to_string();
        let found = project.sql(&format!("SELECT count(*), count(DISTINCT ssid) FROM {table}"));
        assert_eq!(found, [[expected.clone(), expected]], "{fault}");
    }
}

#[test]
fn an_append_survives_lost_replies_and_failed_jobs() {
    let faults = [
        json!({"on": "tables.insert", "do": "lose_reply"}),
        json!({"on": "upload.finish", "do": "lose_reply"}),
        json!({"on": "upload.finish", "do": "error_after"}),
        json!({"on": "upload.finish", "do": "reset"}),
        json!({"on": "upload.finish", "do": "fail_job"}),
        json!({"on": "upload.finish", "do": "expire_session"}),
        json!({"on": "upload.finish", "do": "expire_tokens"}),
        json!({"on": "upload.start", "do": "error", "reason": "rateLimitExceeded", "times": 2}),
        json!({"on": "jobs.get", "do": "reset", "skip": 2, "times": 2}),
        json!({"on": "token", "do": "error", "status": 503}),
    ];
    survives(&Project::events(Kind::BigQuery), |start| events(start..start + 10), 10, &faults);
}

#[test]
fn a_merge_survives_lost_replies_conflicts_and_lost_staging() {
    let conflict = "Could not serialize access to table t due to concurrent update";
    let faults = [
        json!({"on": "jobs.insert", "do": "lose_reply"}),
        json!({"on": "jobs.insert", "do": "error_after"}),
        json!({"on": "jobs.insert", "do": "fail_job", "reason": "invalidQuery", "message": conflict}),
        json!({"on": "upload.finish", "do": "lose_reply"}),
        json!({"on": "upload.finish", "do": "drop_staging"}),
    ];
    let users = |start| (start..start + 10).map(|ssid| format!("{{\"ssid\":{ssid}}}\n")).collect();
    survives(&Project::with(Kind::BigQuery, "users", ""), users, 10, &faults);
}

#[test]
fn a_commit_that_is_never_heard_of_is_found_by_the_next_run() {
    let project = Project::events(Kind::BigQuery);
    project.add(events(0..10));
    let bigquery = project.bigquery();
    bigquery.fault(json!({"on": "upload.finish", "do": "lose_reply"}));
    bigquery.fault(json!({"on": "upload.status", "do": "error", "reason": "accessDenied"}));
    project.tailrace("run").exits(1);
    project.assert_events(0..10);
    assert_eq!(project.run()["rows"], 10);
    assert_eq!(bigquery.jobs("load"), 1);
    project.assert_events(0..10);
}

#[test]
fn an_upload_resumes_where_it_broke_and_outlives_its_token() {
    let project = Project::events(Kind::BigQuery);
    let bigquery = project.bigquery();
    project.add(noise(0..400));
    bigquery.set(json!({"token_seconds": 2}));
    bigquery.fault(json!({"on": "upload.chunk", "do": "partial", "bytes": 5 << 20}));
    bigquery.fault(json!({"on": "upload.chunk", "do": "lose_reply"}));
    bigquery.fault(json!({"on": "upload.status", "do": "delay", "seconds": 2.5}));
    let sent = project.run()["bytes_sent"].as_u64().unwrap();
    project.assert_events(0..400);
    let log = bigquery.log();
    assert_eq!(log["requests"].as_array().unwrap().iter().filter(|request| request["op"] == "upload.start").count(), 1);
    assert_eq!(log["uploaded_bytes"], sent + (3 << 20), "only what was lost is sent again");
    assert!(log["tokens"].as_array().unwrap().len() > 1);
}

#[test]
fn an_upload_session_that_has_gone_is_started_over() {
    let fault = json!({"on": "upload.chunk", "do": "expire_session"});
    survives(&Project::events(Kind::BigQuery), |_| noise(0..200), 200, &[fault]);
}

#[test]
fn a_used_up_quota_holds_the_cursor() {
    let project = Project::events(Kind::BigQuery);
    project.bigquery().set(json!({"load_quota": 1}));
    project.add(events(0..10));
    project.run();
    project.add(events(10..20));
    assert_eq!(project.tailrace("run --json").exits(1).json()[0]["error"]["kind"], "quota");
    project.bigquery().set(json!({"load_quota": 1500}));
    project.run();
    project.assert_events(0..20);
}

#[test]
fn a_commit_by_an_account_that_has_been_replaced_is_not_doubled() {
    let project = Project::events(Kind::BigQuery);
    project.add(events(0..10));
    project.run();
    project.add(events(10..20));
    project.crash("run", "committed");
    project.write("key.json", project.bigquery().other_account().to_string());
    project.add(events(20..30));
    project.run();
    project.assert_events(0..30);
}
