//! From a real PostgreSQL server.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use serde_json::json;

use crate::harness::{Database, Kind, Project, Random, eventually};

const BEGINNING: &str = "start = \"beginning\"";

fn insert(database: &Database, id: u64, time: &str) {
    database.sql(&format!("INSERT INTO events (ssid, time) VALUES ({id}, '2026-04-01 {time}Z')"));
}

/// Other tests hold transactions on the same server, which may keep a cursor back for a moment.
fn run_until(project: &Project, ids: impl IntoIterator<Item = u64>) {
    let ids: Vec<u64> = ids.into_iter().collect();
    eventually("the rows have landed", || !project.run().is_null() && project.ids().len() >= ids.len());
    project.assert_events(ids);
}

#[test]
fn a_late_event_lands_once_whether_it_arrives_before_or_after_the_backfill() {
    let database = Database::new();
    let project = database.project(Kind::BigQuery, "events", "");
    insert(&database, 0, "12:00");
    project.tailrace("run").exits(0).says("tailrace backfill events --all");
    project.assert_events([]);
    let backfill =
        |more: &str| project.tailrace(&format!("backfill events --from 2026-04-01 --to 2026-04-01 {more}")).exits(0);
    insert(&database, 1, "12:50");
    backfill("");
    project.assert_events([0]);
    run_until(&project, 0..2);
    insert(&database, 2, "12:55");
    run_until(&project, 0..3);
    let rows = || project.sql("SELECT ssid, time, received_at FROM sensorswave_events ORDER BY ssid");
    let before = rows();
    backfill("").says("0 rows written");
    backfill("--replace");
    assert_eq!(project.run()["rows"], 0);
    assert_eq!(rows(), before);
}

#[test]
fn ties_null_cursors_and_rows_stamped_in_the_past_all_land_once() {
    let database = Database::new();
    let project = database.project(Kind::BigQuery, "events", BEGINNING);
    let stamp = database.sql("SELECT now() - interval '1 minute'").concat().concat();
    let tie = format!("'{stamp}'");
    for (id, received_at) in (0..).zip([&tie, &tie, "NULL", "now() - interval '1 hour'", "NULL", "now()"]) {
        database.sql(&format!("INSERT INTO events VALUES ({id}, '2026-04-01 10:00Z', 'e', {received_at})"));
        run_until(&project, 0..=id);
    }
    database.sql("UPDATE events SET received_at = now() WHERE received_at IS NULL");
    project.run();
    project.run();
    project.assert_events(0..6);
}

#[test]
fn an_ordinary_sync_bills_no_query() {
    let database = Database::new();
    let project = database.project(Kind::BigQuery, "events", BEGINNING);
    for id in 0..3 {
        insert(&database, id, "10:00");
        run_until(&project, 0..=id);
    }
    assert_eq!(project.bigquery().jobs("query"), 0);
}

#[test]
fn extra_columns_leave_the_database_only_when_the_config_says() {
    let database = Database::new();
    database.sql(
        "ALTER TABLE events ADD plan text, ADD price numeric, ADD card text, ADD properties jsonb;
         INSERT INTO events VALUES (1, '2026-04-01 10:00Z', 'e', now(), 'gold', 0.1234567890123456789012, '4111', '{\"a\": [1]}'),
                                   (2, 'infinity', 'e', now(), NULL, NULL, '4111', NULL)",
    );
    let project = database.project(Kind::Sqlite, "events", BEGINNING);
    project.tailrace("run").exits(2).says("\"card\"").says("properties = ");
    project.edit("kind = ", "properties = [\"plan\", \"prize\"]\nkind = ");
    project.tailrace("preview events").exits(2).says("Did you mean `price`?");
    project.edit("prize", "price");
    project.tailrace("preview events").exits(0).says("properties.plan");
    eventually("both rows are read", || project.tailrace("run").code == Some(3));
    let properties: serde_json::Value = project.sql("SELECT properties FROM sensorswave_events")[0][0].parse().unwrap();
    assert_eq!(properties, json!({"a": [1], "plan": "gold", "price": "0.1234567890123456789012"}));
    assert!(!project.tailrace("rejects list events").says("events: `time`").text().contains("4111"));
}

#[test]
fn users_follow_their_updates_in_a_zoneless_column() {
    let database = Database::new();
    let project = database.project(Kind::Sqlite, "users", "timezone = \"Asia/Kolkata\"");
    let local_now = "clock_timestamp() AT TIME ZONE 'Asia/Kolkata'";
    database.sql("INSERT INTO users VALUES (1, 'old', '2026-04-01 05:30'), (2, 'old', '2026-04-01 05:30')");
    project.run();
    database.sql(&format!("UPDATE users SET login_id = 'new', updated_at = {local_now} WHERE ssid = 1"));
    let logins = || project.sql("SELECT login_id FROM sensorswave_users ORDER BY ssid").concat();
    eventually("the update has landed", || !project.run().is_null() && logins().contains(&"new".into()));
    project.tailrace("backfill users --all").exits(0);
    assert_eq!(logins(), ["new", "old"]);
    assert_eq!(project.sql("SELECT updated_at FROM sensorswave_users WHERE ssid = 2"), [["2026-04-01 00:00:00.000"]]);
}

#[test]
fn another_source_never_inherits_the_cursor_in_silence() {
    let database = Database::new();
    let project = database.project(Kind::Sqlite, "events", BEGINNING);
    insert(&database, 0, "10:00");
    run_until(&project, [0]);
    database.sql("CREATE TABLE archive AS SELECT 1::bigint AS ssid, time - interval '1 day' AS time, event, time AS received_at FROM events");
    project.edit("table = \"events\"", "query = \"SELECT * FROM archive;\"");
    project.tailrace("run").exits(1).says("its cursor is of `events` by received_at");
    project.tailrace("run events --resend").exits(0);
    project.assert_events(0..2);
    project.edit("connection = \"app\", query = \"SELECT * FROM archive;\", settle = \"0s\"", "files = \"data\"");
    project.add(crate::harness::events(2..4));
    project.tailrace("run").exits(1).says("the pipeline now reads data");
    project.tailrace("run events --resend").exits(0);
    project.assert_events(0..4);
}

#[test]
fn a_lost_or_restored_state_loses_and_doubles_nothing() {
    let database = Database::new();
    let project = database.project(Kind::Sqlite, "events", "");
    project.run();
    for id in 0..3 {
        insert(&database, id, "10:00");
        project.copy(".tailrace", &format!("backup{id}"));
        run_until(&project, 0..=id);
    }
    project.copy("backup1", ".tailrace");
    insert(&database, 3, "10:00");
    run_until(&project, 0..4);
    project.remove(".tailrace");
    insert(&database, 4, "10:00");
    project.tailrace("run").exits(1).says("could leave a gap");
    project.tailrace("run events --resend").exits(0);
    run_until(&project, 0..5);
}

#[test]
fn rows_that_arrive_while_a_new_pipeline_is_failing_are_not_skipped() {
    let database = Database::new();
    let project = database.project(Kind::Sqlite, "events", "");
    project.write("url", database.url.replacen("://", "://nobody", 1));
    let password = database.url.split([':', '@']).nth(2).unwrap();
    assert!(!project.tailrace("run").exits(1).text().contains(password));
    project.tailrace("check events").exits(1).says("FAILED");
    insert(&database, 0, "10:00");
    project.write("url", &database.url);
    run_until(&project, [0]);
    project.tailrace("check events").exits(0);
}

#[test]
fn a_large_table_goes_in_windows_that_keep_to_the_partition_limit() {
    let database = Database::new();
    database.sql(
        "INSERT INTO events SELECT id, '2012-01-01'::timestamptz + id * interval '1 day', 'e', '2026-01-01'::timestamptz + id / 3 * interval '1s'
         FROM generate_series(0, 4999) AS id",
    );
    let project = database.project(Kind::BigQuery, "events", &format!("{BEGINNING}\nearliest_time = \"2000-01-01\""));
    project.crash("run", "settled");
    run_until(&project, 0..5000);
}

/// Commits events and user updates, each some time after its stamp. Every tenth waits for several runs to pass.
fn write(database: &Database, seed: u64, next: &AtomicU64, done: &AtomicBool) {
    let mut random = Random(seed);
    while !done.load(Relaxed) {
        let id = next.fetch_add(1, Relaxed);
        let user = seed * 100 + random.below(5);
        database.sql(&format!(
            "BEGIN; INSERT INTO events (ssid, time) VALUES ({id}, '2026-04-01 10:00Z'::timestamptz + {} * interval '1 day');
             INSERT INTO users (ssid, login_id) VALUES ({user}, '{id}') ON CONFLICT (ssid) DO UPDATE SET login_id = '{id}', updated_at = DEFAULT",
            random.below(3)
        ));
        let longest = if random.below(10) == 0 { 3000 } else { 60 };
        std::thread::sleep(Duration::from_millis(random.below(longest)));
        database.sql(if random.below(12) == 0 { "ROLLBACK" } else { "COMMIT" });
    }
}

fn survives_kills_and_late_commits(kind: Kind, privileged: bool) {
    let database = Database::new();
    let users =
        "[pipelines.users]\nkind = \"users\"\nsource = { connection = \"app\", table = \"users\", settle = \"0s\" }";
    let project =
        database.project(kind, "events", &format!("{BEGINNING}\n{users}\ndestination = \"warehouse\"\n{BEGINNING}"));
    if !privileged {
        project.write("url", database.reader());
    }
    project.run();
    let (next, done, mut random) = (AtomicU64::new(0), AtomicBool::new(false), Random(7));
    let runs = || project.tailrace("runs --json --limit 1000").json().as_array().unwrap().clone();
    std::thread::scope(|scope| {
        for seed in 1..=4 {
            let (session, next, done) = (database.session(), &next, &done);
            scope.spawn(move || write(&session, seed, next, done));
        }
        // A failed assertion must not leave the writers running.
        let _stop = StopOnDrop(&done);
        let interrupted = || runs().iter().filter(|run| run["status"] == "interrupted").count();
        for round in 0.. {
            // Each start finds both pipelines due, as their last sync is made to look long past.
            let state = rusqlite::Connection::open(project.path(".tailrace/state.db")).unwrap();
            state
                .execute(
                    "UPDATE pipelines SET standing = json_set(standing, '$.synced_at', NULL, '$.failure', NULL)",
                    [],
                )
                .unwrap();
            let server = project.serve();
            server.logs("serving ");
            std::thread::sleep(Duration::from_millis(random.below(if kind == Kind::BigQuery { 2000 } else { 300 })));
            drop(server);
            if round >= 12 && interrupted() >= 4 {
                break;
            }
            assert!(round < 300, "no kill ever caught a run");
        }
    });
    let tables = [("ssid", "events"), ("ssid, login_id", "users")];
    let is_equal = |(columns, table): &(&str, &str)| {
        let query = |prefix| format!("SELECT {columns} FROM {prefix}{table} ORDER BY ssid");
        project.sql(&query("sensorswave_")) == database.sql(&query(""))
    };
    assert!(
        (0..10).any(|_| !project.run().is_null() && tables.iter().all(is_equal)),
        "the warehouse differs from the source"
    );
    assert!(next.load(Relaxed) > 20);
}

struct StopOnDrop<'a>(&'a AtomicBool);

impl Drop for StopOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

#[test]
fn late_commits_and_kills_end_equal_for_a_role_that_sees_transactions() {
    survives_kills_and_late_commits(Kind::BigQuery, true);
}

#[test]
fn late_commits_and_kills_end_equal_for_a_role_that_sees_none() {
    survives_kills_and_late_commits(Kind::Sqlite, false);
}
