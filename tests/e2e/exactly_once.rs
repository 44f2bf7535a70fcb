//! Every row lands once, whatever becomes of the process or its state.

use std::process::Stdio;

use crate::harness::{Kind, Project, Ran, events, noise, on_each_warehouse};

on_each_warehouse! {
    a_crash_at_each_point_of_an_append_loses_and_doubles_nothing,
    a_crash_in_mid_upload_loses_and_doubles_nothing,
    a_crash_at_each_point_of_a_merge_ends_with_the_newest_users,
    a_crash_at_each_point_of_a_reconciliation_loses_and_doubles_nothing,
    a_committed_window_is_credited_without_its_source,
    a_source_that_is_away_during_a_reconciliation_is_compared_when_it_returns,
    a_deleted_state_sends_only_what_is_missing,
    a_restored_state_sends_only_what_is_missing,
    a_state_that_returns_after_another_took_over_doubles_nothing,
    a_state_lost_again_and_again_doubles_nothing,
    a_restored_state_leaves_users_at_their_newest,
    runs_at_once_double_nothing,
    first_runs_of_separate_states_at_once_double_nothing,
    the_newest_version_of_a_user_wins_in_any_order,
    a_large_source_goes_in_several_windows,
}

/// The points that a mode passes, when its rows are few.
fn points(staged: bool) -> Vec<&'static str> {
    ["planned", "sealed", "staged", "committed", "settled"]
        .into_iter()
        .filter(|&point| staged || point != "staged")
        .collect()
}

fn a_crash_at_each_point_of_an_append_loses_and_doubles_nothing(kind: Kind) {
    for point in points(false) {
        let project = Project::events(kind);
        // The first commit takes a slot of the lineage, and later ones of the state's own series.
        for start in [0, 20] {
            project.add(events(start..start + 11));
            project.crash("run", point);
            project.add(events(start + 11..start + 20));
            project.run();
            project.assert_events(0..start + 20);
        }
        let runs = project.tailrace("runs --json").json();
        let statuses: Vec<_> = runs.as_array().unwrap().iter().map(|run| run["status"].as_str().unwrap()).collect();
        assert_eq!(statuses, ["succeeded", "interrupted", "succeeded", "interrupted"]);
        assert_eq!(project.tailrace("status --json").json()[0]["totals"]["rows"], 40);
        if kind == Kind::BigQuery {
            assert_eq!(project.bigquery().jobs("query"), 0, "an append bills no query");
        }
    }
}

fn a_crash_in_mid_upload_loses_and_doubles_nothing(kind: Kind) {
    let project = Project::events(kind);
    project.add(noise(0..560));
    project.crash("run", "sending");
    project.assert_events(0..0);
    project.run();
    project.assert_events(0..560);
}

fn user(ssid: u64, updated_at: &str, login: &str) -> String {
    let updated_at = if updated_at.is_empty() { "null".into() } else { format!("\"2026-04-01T10:00:{updated_at}Z\"") };
    format!("{{\"ssid\":{ssid},\"updated_at\":{updated_at},\"login_id\":\"{login}\"}}\n")
}

fn users(project: &Project) -> Vec<String> {
    project.sql("SELECT ssid, login_id FROM sensorswave_users ORDER BY ssid").iter().map(|row| row.join(" ")).collect()
}

fn a_crash_at_each_point_of_a_merge_ends_with_the_newest_users(kind: Kind) {
    let project = Project::with(kind, "users", "");
    let mut expected = vec![String::new()];
    for (round, point) in (1..).zip(points(kind == Kind::BigQuery)) {
        project.add(user(0, &format!("{round:02}"), point) + &user(round, "00", "new"));
        project.crash("run", point);
        project.run();
        expected[0] = format!("0 {point}");
        expected.push(format!("{round} new"));
        assert_eq!(users(&project), expected);
    }
    if kind == Kind::BigQuery {
        assert_eq!(project.bigquery().tables(), ["sensorswave_users"]);
    }
}

fn a_crash_at_each_point_of_a_reconciliation_loses_and_doubles_nothing(kind: Kind) {
    let project = Project::events(kind);
    project.add(events(0..5));
    project.run();
    for (round, point) in (1..).zip(points(kind == Kind::BigQuery)) {
        project.remove(".tailrace");
        project.add(events(round * 5..round * 5 + 5));
        project.crash("run", point);
        project.run();
        project.assert_events(0..round * 5 + 5);
    }
}

fn a_committed_window_is_credited_without_its_source(kind: Kind) {
    let project = Project::events(kind);
    project.add(events(0..10));
    project.crash("run", "committed");
    assert_eq!(project.tailrace("status --json").json()[0]["unsettled"], true);
    std::fs::rename(project.path("data/rows.ndjson"), project.path("away")).unwrap();
    assert_eq!(project.run()["rows"], 10);
    std::fs::rename(project.path("away"), project.path("data/back.ndjson")).unwrap();
    assert_eq!(project.run()["rows"], 0);
    project.assert_events(0..10);
}

fn a_source_that_is_away_during_a_reconciliation_is_compared_when_it_returns(kind: Kind) {
    let project = Project::events(kind);
    project.add(events(0..5));
    project.run();
    project.remove(".tailrace");
    project.add(events(5..10));
    project.crash("run", "sealed");
    project.copy("data", "away");
    std::fs::remove_file(project.path("data/rows.ndjson")).unwrap();
    project.run();
    assert_eq!(project.status()["unsettled"], false);
    project.copy("away", "data");
    project.run();
    project.assert_events(0..10);
}

fn a_deleted_state_sends_only_what_is_missing(kind: Kind) {
    let project = Project::events(kind);
    project.add(events(0..11));
    project.run();
    project.remove(".tailrace");
    project.add(events(11..20));
    let ran = project.tailrace("run --json").exits(0).says("only missing rows are sent");
    assert_eq!(ran.json()[0]["rows_written"], 9);
    project.add(events(20..30));
    assert_eq!(project.run()["rows"], 10);
    project.assert_events(0..30);
}

fn a_restored_state_sends_only_what_is_missing(kind: Kind) {
    let project = Project::events(kind);
    project.add(events(0..11));
    project.run();
    project.copy(".tailrace", "backup");
    project.add(events(11..21));
    project.run();
    // The same backup, more than once.
    for end in [31, 41] {
        project.copy("backup", ".tailrace");
        project.add(events(end - 10..end));
        project.tailrace("run").exits(0).says("knows nothing of");
        project.assert_events(0..end);
    }
}

fn a_state_that_returns_after_another_took_over_doubles_nothing(kind: Kind) {
    let project = Project::events(kind);
    project.add(events(0..11));
    project.run();
    project.copy(".tailrace", "backup");
    project.remove(".tailrace");
    project.add(events(11..21));
    project.run();
    project.copy("backup", ".tailrace");
    project.add(events(21..31));
    project.run();
    project.assert_events(0..31);
}

fn a_state_lost_again_and_again_doubles_nothing(kind: Kind) {
    let project = Project::events(kind);
    for start in (0..21).step_by(3) {
        project.remove(".tailrace");
        project.add(events(start..start + 3));
        project.run();
    }
    project.assert_events(0..21);
}

fn a_restored_state_leaves_users_at_their_newest(kind: Kind) {
    let project = Project::with(kind, "users", "");
    project.add(user(1, "01", "first"));
    project.run();
    project.copy(".tailrace", "backup");
    project.add(user(1, "02", "second"));
    project.run();
    project.copy("backup", ".tailrace");
    project.add(user(1, "00", "stale") + &user(2, "00", "other"));
    project.run();
    assert_eq!(users(&project), ["1 second", "2 other"]);
}

fn run_together(project: &Project, commands: [&str; 3]) -> [Ran; 3] {
    let start = |arguments| project.command(arguments).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    commands.map(start).map(|child| Ran::from(child.wait_with_output().unwrap()).exits(0))
}

fn runs_at_once_double_nothing(kind: Kind) {
    let project = Project::events(kind);
    for start in [0, 500] {
        project.add(events(start..start + 500));
        let ran = run_together(&project, ["run --json"; 3]);
        assert_eq!(ran.iter().filter_map(|ran| ran.json()[0]["rows"].as_u64()).sum::<u64>(), 500);
    }
    project.assert_events(0..1000);
}

fn first_runs_of_separate_states_at_once_double_nothing(kind: Kind) {
    let project = Project::events(kind);
    for name in ["b", "c"] {
        project
            .write(&format!("{name}.toml"), project.read("tailrace.toml") + &format!("[project]\nstate = \"{name}\""));
    }
    project.add(events(0..500));
    run_together(&project, ["run", "run --config b.toml", "run --config c.toml"]);
    project.assert_events(0..500);
}

fn the_newest_version_of_a_user_wins_in_any_order(kind: Kind) {
    const LONG: u64 = 9_223_372_036_854_775_807;
    let project = Project::with(kind, "users", "");
    let first = [
        (1, "05", "newest"),
        (1, "01", "older"),
        (2, "03", "tied-first"),
        (2, "03", "tied-last"),
        (3, "03.0009", "uncut-newest"),
        (3, "03.0001", "uncut-older"),
        (4, "00", "dated"),
        (4, "", "undated"),
        (5, "", "undated"),
        (LONG - 1, "00", "neighbour"),
        (LONG, "00", "old"),
    ];
    let second = [(1, "04", "late"), (4, "", "undated"), (5, "00", "dated"), (LONG, "01", "long")];
    for batch in [&first[..], &second] {
        project.add(batch.iter().map(|&(ssid, at, login)| user(ssid, at, login)).collect::<String>());
        project.run();
    }
    let expected = ["1 newest", "2 tied-last", "3 uncut-newest", "4 dated", "5 dated"];
    let long = ["9223372036854775806 neighbour", "9223372036854775807 long"];
    assert_eq!(users(&project), [&expected[..], &long].concat());
}

fn a_large_source_goes_in_several_windows(kind: Kind) {
    let project = Project::with(kind, "events", "[project]\nwindow_size = \"1MiB\"");
    project.add(noise(0..80));
    project.crash("run", "settled");
    let delivered = project.sql("SELECT ssid FROM sensorswave_events").len() as u64;
    assert!((1..80).contains(&delivered), "{delivered} rows in the first window");
    assert_eq!(project.run()["rows"], 80 - delivered);
    project.assert_events(0..80);
}
