//! `serve` as a process, and the commands that steer it.

use serde_json::json;

use crate::harness::{Kind, Project, Server, Webhook, events, eventually, noise};

fn has_synced(project: &Project, rows: u64) {
    eventually("the pipeline has synced", || {
        let status = project.status();
        status["totals"]["rows"] == rows && status["last_run"]["status"] == "succeeded"
    });
}

#[test]
fn a_new_pipeline_starts_at_once_and_shows_in_the_endpoints() {
    let project = Project::events(Kind::Sqlite);
    assert_eq!(project.status()["lifecycle"], "created");
    project.add(events(0..4));
    let server = project.serve();
    has_synced(&project, 4);
    assert_eq!(project.status()["lifecycle"], "running");
    assert_eq!(server.logs("committed 4 rows")["pipeline"], "events");
    for path in ["/healthz", "/readyz"] {
        assert!(server.get(path).starts_with("HTTP/1.0 200"));
    }
    let metrics = server.get("/metrics");
    for line in [
        "tailrace_rows_sent_total{pipeline=\"events\"} 4\n",
        "# TYPE tailrace_live gauge\n",
        "tailrace_config_valid 1\n",
    ] {
        assert!(metrics.contains(line), "{metrics}");
    }
    project.tailrace("serve --listen 127.0.0.1:0").exits(1).says("another `tailrace serve`");
    project.add(events(4..6));
    assert_eq!(project.run()["rows"], 2);
    assert_eq!(
        project
            .tailrace("runs --daily --json")
            .json()
            .as_array()
            .unwrap()
            .iter()
            .filter_map(|day| day["rows"].as_u64())
            .sum::<u64>(),
        6
    );
    server.signal("TERM");
    assert_eq!(server.exit_code(), Some(0));
}

#[test]
fn an_edit_takes_effect_and_a_broken_one_leaves_the_last_good_config_running() {
    let (project, webhook) = (Project::events(Kind::Sqlite), Webhook::new());
    project.configure(&webhook.config);
    let server = project.serve();
    has_synced(&project, 0);
    let good = project.read("tailrace.toml");
    project.write("other.toml", &good);
    project.edit("path = ", "pth = ");
    server.logs("the last good one goes on running");
    assert!(server.get("/metrics").contains("tailrace_config_valid 0\n"));
    eventually("the broken config is announced", || webhook.texts().concat().contains("unknown key `pth`"));
    project.add(events(0..2));
    project.tailrace("run --config other.toml").exits(0);
    project.sql("DELETE FROM sensorswave_events");
    project.tailrace("backfill events --all --config other.toml").exits(0);
    server.logs("\"run\":3");
    project.assert_events(0..2);

    let second = "[pipelines.second]\nkind = \"users\"\nsource = { files = \"data\" }\ndestination = \"warehouse\"";
    project.write("tailrace.toml", format!("{good}\n{second}"));
    server.logs("reloaded: 2 pipelines");
    eventually("the new pipeline has run", || {
        server.get("/metrics").contains("rows_sent_total{pipeline=\"second\"} 2\n")
    });
    assert!(server.get("/metrics").contains("tailrace_config_valid 1\n"));
}

#[test]
fn a_pipeline_that_needs_a_person_heals_and_delays_no_other() {
    let other = "[pipelines.other]\nkind = \"events\"\nsource = { files = \"data\" }\ndestination = \"local\"";
    let project = Project::with(Kind::BigQuery, "events", other);
    project.configure("[connections.local]\nconnector = \"sqlite\"\npath = \"local.db\"");
    project.add(events(0..4));
    project.bigquery().set(json!({"account_disabled": true}));
    let server = project.serve();
    server.logs("This needs a person");
    assert_eq!(server.logs("committed 4 rows")["pipeline"], "other");
    eventually("the failure is stored", || {
        project.tailrace("status").text().contains("events needs a person: Authentication failed")
    });
    project.bigquery().set(json!({"account_disabled": false}));
    server.signal("HUP");
    has_synced(&project, 4);
    assert!(project.status()["failure"].is_null());
}

/// A server whose first upload, of several windows, is being kept waiting.
fn in_mid_window(project: &Project, seconds: u32) -> Server<'_> {
    project.configure("[project]\nwindow_size = \"1MiB\"");
    project.add(noise(0..40));
    project.bigquery().fault(json!({"on": "upload.start", "do": "delay", "seconds": seconds}));
    let server = project.serve();
    eventually("an upload has begun", || project.bigquery().log()["unfired_faults"] == 0);
    server
}

#[test]
fn sigterm_lets_the_current_window_finish() {
    let project = Project::events(Kind::BigQuery);
    let server = in_mid_window(&project, 4);
    server.signal("TERM");
    assert_eq!(server.exit_code(), Some(0));
    let status = project.status();
    assert_eq!([&status["last_run"]["status"], &status["unsettled"]], [&json!("yielded"), &json!(false)]);
    let _server = project.serve();
    has_synced(&project, 40);
    project.assert_events(0..40);
}

#[test]
fn a_second_signal_ends_a_stalled_run_at_once() {
    let project = Project::events(Kind::BigQuery);
    let server = in_mid_window(&project, 60);
    server.signal("TERM");
    server.logs("shutting down");
    assert!(server.get("/readyz").starts_with("HTTP/1.0 503"));
    server.signal("TERM");
    assert_eq!(server.exit_code(), Some(0));
    assert_eq!(project.status()["last_run"]["status"], "interrupted");
    project.run();
    project.assert_events(0..40);
}

#[test]
fn a_new_filter_applies_from_the_next_window() {
    let project = Project::events(Kind::BigQuery);
    let _server = in_mid_window(&project, 8);
    project.edit("kind = ", "exclude_events = [\"e\"]\nkind = ");
    eventually("the pipeline has synced", || project.status()["synced_at"].is_string());
    let (sent, last) = (project.ids().len() as u64, project.status()["last_run"].take());
    assert!((1..40).contains(&sent) && last["filtered"] == 40 - sent, "{sent} {last}");
}

#[test]
fn a_rotated_key_applies_from_the_next_window() {
    let project = Project::events(Kind::BigQuery);
    let server = in_mid_window(&project, 4);
    project.write("key.json", project.bigquery().other_account().to_string());
    server.logs("a secret has changed");
    has_synced(&project, 40);
    project.assert_events(0..40);
}

#[test]
fn pause_holds_the_cursor_and_stop_is_final() {
    let project = Project::events(Kind::Sqlite);
    project.add(events(0..2));
    project.tailrace("pause events").exits(0);
    project.tailrace("run").exits(0).says("skipped, as it is paused");
    project.tailrace("backfill events --all").exits(1).says("tailrace resume events");
    let server = project.serve();
    server.logs("serving ");
    assert!(project.status()["last_run"].is_null());
    project.tailrace("resume events").exits(0);
    has_synced(&project, 2);

    project.tailrace("stop events").exits(2).says("--yes");
    project.tailrace("stop events --yes").exits(0);
    project.add(events(2..4));
    project.tailrace("run").exits(0).says("skipped, as it is stopped");
    for command in ["resume events", "pause events", "backfill events --all"] {
        project.tailrace(command).exits(1).says("final");
    }
    project.tailrace("runs events").exits(0).says("succeeded");
    assert!(project.status()["next_run_at"].is_null());
    project.assert_events(0..2);
}

#[test]
fn schedules_that_would_break_the_quota_are_refused() {
    let second = "[pipelines.second]\nkind = \"events\"\nsource = { files = \"x\" }\ndestination = \"warehouse\"";
    let project = Project::with(Kind::BigQuery, "events", &format!("schedule = {{ every = \"1m\" }}\n{second}"));
    project.tailrace("validate").exits(0);
    project.configure("schedule = { cron = \"*/10 * * * *\" }");
    for command in ["validate", "serve --listen 127.0.0.1:0"] {
        project.tailrace(command).exits(2).says("1584 times a day, and its quota is 1500");
    }
    project.edit("1m", "30s");
    project.tailrace("validate").exits(2).says("at least a minute");
}
