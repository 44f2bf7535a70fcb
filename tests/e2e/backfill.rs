//! Backfill from files.

use crate::harness::{Kind, Project, event_at, events, on_each_warehouse};

on_each_warehouse! {
    a_late_event_lands_once_whether_it_arrives_before_or_after_the_backfill,
    repeating_a_backfill_changes_nothing,
    a_crash_at_each_point_resumes_after_the_last_finished_window,
    replace_rewrites_its_days_and_no_others,
    replace_refuses_to_remove_rows_that_the_source_no_longer_has,
    users_backfill_by_merge_and_never_go_back,
}

/// A pipeline that has left these rows to backfill.
fn with_history(kind: Kind, rows: &str, project_settings: &str) -> Project {
    let project = Project::with(kind, "events", &format!("start = \"now\"\n[project]\n{project_settings}"));
    project.add(rows);
    project.tailrace("run").exits(0).says("tailrace backfill events --all");
    project.assert_events([]);
    project
}

fn all_rows(project: &Project) -> Vec<Vec<String>> {
    project.sql("SELECT ssid, time, event, received_at FROM sensorswave_events ORDER BY ssid")
}

fn a_late_event_lands_once_whether_it_arrives_before_or_after_the_backfill(kind: Kind) {
    let project = with_history(kind, &event_at(0, "2026-04-01T12:00:00Z"), "");
    let backfill = || project.tailrace("backfill events --from 2026-04-01 --to 2026-04-01").exits(0);
    project.add(event_at(1, "2026-04-01T12:50:00Z"));
    backfill();
    project.assert_events([0]);
    project.run();
    project.assert_events(0..2);
    project.add(event_at(2, "2026-04-01T12:55:00Z"));
    project.run();
    backfill().says("0 rows written");
    project.assert_events(0..3);
}

fn repeating_a_backfill_changes_nothing(kind: Kind) {
    let rows: String = (0..12).map(|id| event_at(id, format!("2026-04-0{}T07:30:00Z", 1 + id % 3))).collect();
    // The host stamps some of them.
    let rows = rows.replacen(",\"received_at\":\"2026-12-01T00:00:00Z\"", "", 3);
    let project = with_history(kind, &rows, "");
    project.tailrace("backfill events --from 2026-04-02 --to 2026-04-02").exits(0).says("4 rows written");
    project.tailrace("backfill events --all").exits(0).says("8 rows written");
    let before = all_rows(&project);
    for range in
        ["--all", "--from 2026-03-01 --to 2026-04-02", "--all --replace", "--from 2026-04-02 --to 2026-05-01 --replace"]
    {
        project.tailrace(&format!("backfill events {range}")).exits(0);
        assert_eq!(all_rows(&project), before, "{range}");
    }
    project.assert_events(0..12);
}

fn a_crash_at_each_point_resumes_after_the_last_finished_window(kind: Kind) {
    // One day a window.
    let project = with_history(kind, &events(0..12), "window_size = 1");
    let points = ["planned", "sealed", "committed", "settled", "settled"].into_iter();
    points
        .chain((kind == Kind::BigQuery).then_some("staged"))
        .for_each(|point| project.crash("backfill events --all", point));
    let done = project.ids().len() as u64;
    assert!((2..12).contains(&done), "{done}");
    project.add(events(12..14));
    let runs = project.tailrace("run --json").exits(0).json();
    assert_eq!([&runs[0]["kind"], &runs[1]["kind"]], ["backfill", "sync"]);
    assert_eq!([&runs[0]["rows"], &runs[1]["rows"]], [12 - done, 2]);
    project.assert_events(0..14);
}

fn replace_rewrites_its_days_and_no_others(kind: Kind) {
    let project = Project::events(kind);
    project.add(events(0..6));
    project.run();
    let before = all_rows(&project);
    project.edit("kind = ", "constants = { login_id = \"fixed\" }\nkind = ");
    project.tailrace("backfill events --from 2026-04-02 --to 2026-04-02 --replace").exits(0);
    let logins = project.sql("SELECT login_id FROM sensorswave_events ORDER BY ssid").concat();
    assert_eq!(logins, ["NULL", "NULL", "fixed", "fixed", "NULL", "NULL"]);
    assert_eq!(all_rows(&project), before, "rows keep the time at which they first arrived");
}

fn replace_refuses_to_remove_rows_that_the_source_no_longer_has(kind: Kind) {
    let project = Project::events(kind);
    project.add(events(0..3));
    project.write("data/old.ndjson", events(3..6));
    project.run();
    std::fs::remove_file(project.path("data/old.ndjson")).unwrap();
    let replace = "backfill events --from 2026-04-01 --to 2026-04-03 --replace";
    project.tailrace(replace).exits(1).says("the source no longer has: 3").says("--allow-loss");
    project.add(events(6..8));
    project.run();
    project.assert_events(0..8);
    project.tailrace(&format!("{replace} --allow-loss")).exits(0);
    project.assert_events([0, 1, 2, 6, 7]);

    std::fs::remove_file(project.path("data/rows.ndjson")).unwrap();
    project.tailrace(replace).exits(1);
    project.tailrace("backfill events --all --replace --allow-loss").exits(0);
    project.assert_events([0, 1, 2, 6, 7]);
}

fn users_backfill_by_merge_and_never_go_back(kind: Kind) {
    let project = Project::with(kind, "users", "start = \"now\"");
    project.write(
        "data/a.csv",
        "ssid,login_id,updated_at\n1,old,2026-04-01\n2,old,2026-04-01\n2,later,2026-04-05\n3,undated,\n",
    );
    project.run();
    project.write("data/b.csv", "ssid,login_id,updated_at\n1,live,2026-05-01\n");
    project.run();
    let logins = || project.sql("SELECT login_id FROM sensorswave_users ORDER BY ssid").concat();
    project.tailrace("backfill users --from 2026-04-01 --to 2026-04-01").exits(0);
    assert_eq!(logins(), ["live", "old"]);
    project.tailrace("backfill users --all").exits(0);
    assert_eq!(logins(), ["live", "later", "undated"]);
    project.tailrace("backfill users --all --replace").exits(2);
}

#[test]
fn a_range_is_whole_days_of_the_projects_time_zone() {
    for (zone, from, to, start, end) in [
        ("UTC", "04-01", "04-03", "04-01 00:00", "04-04 00:00"),
        ("America/New_York", "04-01", "04-01", "04-01 04:00", "04-02 04:00"),
        ("America/New_York", "03-08", "03-08", "03-08 05:00", "03-09 04:00"),
        ("America/New_York", "11-01", "11-01", "11-01 04:00", "11-02 05:00"),
        ("Australia/Lord_Howe", "10-04", "10-04", "10-03 13:30", "10-04 13:00"),
    ] {
        let edges = [start, end].map(|time| format!("2026-{time}Z").parse::<jiff::Timestamp>().unwrap());
        let times = edges.into_iter().flat_map(|edge| [edge - jiff::SignedDuration::from_millis(1), edge]);
        let rows: String = times.zip(0..).map(|(time, id)| event_at(id, time)).collect();
        let project = with_history(Kind::Sqlite, &rows, &format!("timezone = \"{zone}\""));
        let ran = project.tailrace(&format!("backfill events --from 2026-{from} --to 2026-{to}")).exits(0);
        ran.says(&format!("from 2026-{start}:00Z up to 2026-{end}:00Z"));
        project.assert_events([1, 2]);
    }
}

#[test]
fn one_backfill_at_a_time_holds_sync_until_it_is_cancelled() {
    let project = with_history(Kind::Sqlite, &events(0..12), "window_size = 1");
    project.crash("backfill events --all", "settled");
    project.tailrace("status").says("backfilling").says("backfilled up to 2026-04-02 00:00:00Z");
    project.tailrace("backfill events --from 2026-04-01 --to 2026-04-02").exits(1).says("--cancel");
    project.tailrace("backfill events --cancel").exits(0);
    project.add(events(12..14));
    assert_eq!(project.run()["kind"], "sync");
    project.assert_events([0, 1, 12, 13]);
    project.tailrace("backfill events --cancel").exits(2).says("no backfill is under way");
}

#[test]
fn a_cancel_takes_effect_after_the_current_window() {
    let project = with_history(Kind::BigQuery, &events(0..12), "window_size = 1");
    project.bigquery().fault(serde_json::json!({"on": "upload.start", "do": "delay", "seconds": 5}));
    std::thread::scope(|scope| {
        let backfill = scope.spawn(|| project.tailrace("backfill events --all"));
        crate::harness::eventually("the first window is under way", || project.bigquery().log()["unfired_faults"] == 0);
        project.tailrace("backfill events --cancel").exits(0);
        backfill.join().unwrap().exits(1).says("backfill cancelled");
    });
    let delivered = project.ids().len() as u64;
    assert!(delivered.is_multiple_of(2) && (2..12).contains(&delivered), "{delivered}");
}

#[test]
fn a_year_of_windows_reads_the_source_once() {
    let start: jiff::Timestamp = "2025-01-01T12:00:00Z".parse().unwrap();
    let rows: String =
        (0..365).rev().map(|day| event_at(day, start + std::time::Duration::from_secs(day * 86_400))).collect();
    let project = with_history(Kind::Sqlite, &rows, "window_size = 1");
    let source = project.path("data/rows.ndjson");
    std::thread::scope(|scope| {
        let backfill = scope.spawn(|| project.tailrace("backfill events --from 2025-01-01 --to 2025-12-31"));
        crate::harness::eventually("a window has landed", || !project.ids().is_empty());
        std::fs::remove_file(source).unwrap();
        backfill.join().unwrap().exits(0);
    });
    project.assert_events(0..365);
    assert_eq!(project.sql("SELECT count(*) FROM _tailrace_commits"), [["365"]]);
}

#[test]
fn bad_rows_of_history_are_set_aside_once_and_then_left_alone() {
    let project = with_history(Kind::Sqlite, &(events(0..2) + &event_at(2, "1999-01-01T00:00:00Z")), "");
    project.tailrace("backfill events --all").exits(3);
    project.edit("kind = ", "earliest_time = \"1990-01-01\"\nkind = ");
    project.tailrace("backfill events --all").exits(0);
    assert_eq!(project.status()["rejected"], 1);
    project.assert_events(0..2);
}

#[test]
fn a_wrong_mapping_fails_a_backfill_and_sets_nothing_aside() {
    let project = with_history(Kind::Sqlite, &events(0..4).replace("\"time\"", "\"at\""), "");
    project.tailrace("backfill events --all").exits(1).says("the mapping looks wrong");
    project.edit("kind = ", "columns = { time = \"at\" }\nkind = ");
    project.tailrace("backfill events --all").exits(0);
    project.assert_events(0..4);
}

#[test]
fn a_start_time_sends_the_files_rows_from_then_on() {
    let project = Project::with(Kind::Sqlite, "events", "start = \"2026-04-03\"");
    project.add(events(0..8));
    project.tailrace("backfill events --from 2026-04-01 --to 2026-04-01").exits(1).says("`tailrace run events` first");
    project.run();
    project.assert_events(4..8);
    project.tailrace("backfill events --all").exits(0);
    project.assert_events(0..8);
}

#[test]
fn a_new_state_never_starts_now_on_a_filled_table_unasked() {
    let project = with_history(Kind::Sqlite, &events(0..2), "");
    project.add(events(2..4));
    project.run();
    project.remove(".tailrace");
    project.add(events(4..6));
    project.tailrace("run").exits(1).says("could leave a gap").says("--resend");
    project.copy(".tailrace", "held");
    project.tailrace("run events --go-on").exits(0);
    project.assert_events(2..4);
    project.copy("held", ".tailrace");
    project.tailrace("run events --resend").exits(0);
    project.assert_events(0..6);
}

#[test]
fn a_wrong_range_is_refused() {
    let project = Project::events(Kind::Sqlite);
    for range in [
        "--from 2026-04-02 --to 2026-04-01",
        "--from 2026-02-30 --to 2026-04-01",
        "--from 2026-04-01T10:00 --to 2026-04-02",
        "--from 2026-04-01",
        "",
    ] {
        project.tailrace(&format!("backfill events {range}")).exits(2);
    }
    assert!(project.status()["backfill"].is_null());
}
