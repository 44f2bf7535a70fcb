//! Where the cursor stops.

use std::time::Duration;

use tailrace_model::{Advance, ErrorKind, Scope};

use crate::engine::{Engine, IDLE, appended};
use crate::server::{Db, ago};

#[test]
fn new_rows_are_sent_once_and_an_idle_source_stores_nothing() {
    let db = Db::new();
    let mut engine = Engine::new(&db.url);
    assert_eq!(engine.run(), IDLE);
    db.events(1, 5, &ago("400 days"));
    db.event(6, "'-infinity'");
    assert_eq!(engine.run(), appended(6));
    db.event(7, "now()");
    assert_eq!(engine.run(), appended(1));
    engine.run();
    let plan = engine.source.plan(&engine.relation, &engine.cursor, Scope::New).unwrap();
    assert!(plan.scan.is_none() && !plan.overlaps && plan.notices.is_empty());
    assert_eq!(plan.upkeep, Advance::default());
    engine.assert_equals(&db);
}

#[test]
fn a_crash_after_any_window_splits_no_tie_and_the_marks_stay_few() {
    let db = Db::new();
    db.events(1, 30_000, &format!("{} + id / 7 * interval '1 ms'", ago("1 hour")));
    db.events(30_001, 36_000, &format!("{} + id / 2500 * interval '1 s'", ago("30 minutes")));
    db.events(36_001, 36_010, "NULL");
    let mut engine = Engine::new(&db.url);
    engine.crashes = true;
    let runs: Vec<_> = std::iter::repeat_with(|| engine.run()).take_while(|ran| *ran != IDLE).collect();
    assert!(runs.len() > 20 && runs.iter().all(|ran| !ran.repaired), "{runs:?}");
    engine.assert_equals(&db);
    assert!(engine.cursor.0.len() <= 112);
}

#[test]
fn rows_wait_for_the_settle_delay() {
    let db = Db::new();
    let mut engine = Engine::new(&db.url);
    engine.relation.settle = Duration::from_secs(3600);
    db.event(1, &ago("2 hours"));
    db.event(2, &ago("30 minutes"));
    engine.run();
    assert_eq!((engine.ids(), engine.notices.len()), (vec![1], 0));
}

#[test]
fn rows_that_arrive_in_order_need_no_repair_however_far_their_clock_lags() {
    let db = Db::new();
    let mut engine = Engine::new(&db.url);
    for id in 1..4 {
        db.event(id, &ago("1 hour"));
        assert_eq!(engine.run(), appended(1));
    }
}

#[test]
fn an_open_transaction_holds_the_cursor_even_before_it_writes() {
    let db = Db::new();
    let (mut engine, slow) = (Engine::new(&db.url), db.session());
    engine.relation.recheck = Duration::ZERO;
    db.event(1, "now()");
    slow.run("BEGIN");
    db.event(2, "now()");
    assert_eq!([engine.run(), engine.run(), engine.run()], [appended(1), IDLE, IDLE]);
    slow.event(3, "now()");
    slow.run("COMMIT");
    assert_eq!(engine.run(), appended(2));
}

#[test]
fn a_prepared_transaction_holds_the_cursor() {
    let db = Db::new();
    let (mut engine, slow) = (Engine::new(&db.reader_url), db.session());
    slow.run("BEGIN");
    slow.event(1, "now()");
    slow.run(&format!("PREPARE TRANSACTION '{}'", db.name));
    db.event(2, "now()");
    let held = engine.run();
    slow.run(&format!("COMMIT PREPARED '{}'", db.name));
    assert_eq!([held, engine.run()], [IDLE, appended(2)]);
}

#[test]
fn another_reader_or_another_database_holds_nothing() {
    let (db, other) = (Db::new(), Db::new());
    let mut engine = Engine::new(&db.url);
    db.event(1, "now()");
    let _reading = engine.source.plan(&engine.relation, &engine.cursor, Scope::New).unwrap();
    other.run("BEGIN");
    other.event(1, "now()");
    db.event(2, "now()");
    assert_eq!(engine.run(), appended(2));
}

#[test]
fn rows_from_the_future_wait_and_are_reported() {
    let db = Db::new();
    let mut engine = Engine::new(&db.url);
    db.event(1, "'2999-01-01'");
    db.event(2, "'infinity'");
    db.event(3, "now()");
    assert_eq!(engine.run(), appended(1));
    assert!(engine.noticed("in the future, from 2999-01-01"));
}

#[test]
fn a_zoneless_cursor_is_read_in_the_sources_zone() {
    for zone in ["Asia/Kolkata", "America/Bogota"] {
        let db = Db::new();
        db.run("ALTER TABLE events ALTER received_at TYPE timestamp");
        let mut engine = Engine::new(&db.url);
        engine.relation.timezone = Some(zone.into());
        db.event(1, &format!("now() AT TIME ZONE '{zone}'"));
        db.event(2, &format!("(now() + interval '1 hour') AT TIME ZONE '{zone}'"));
        engine.run();
        db.event(3, &format!("({}) AT TIME ZONE '{zone}'", ago("1 hour")));
        assert!(engine.run().repaired);
        assert_eq!(engine.ids(), [1, 3]);
    }
}

#[test]
fn repeated_and_skipped_hours_lose_nothing() {
    let db = Db::new();
    db.run("ALTER TABLE events ALTER received_at TYPE timestamp");
    for (id, wall) in (1..).zip(["2024-11-03 00:59", "2024-11-03 01:10", "2024-11-03 01:50", "2025-03-09 02:30"]) {
        db.event(id, &format!("'{wall}'"));
    }
    let mut engine = Engine::new(&db.url);
    engine.relation.timezone = Some("America/New_York".into());
    // 01:10 comes again after this instant.
    engine.begin(Some("2024-11-03T01:30:00-04:00".parse().unwrap()));
    assert_eq!(engine.backfill(None), [1]);
    assert_eq!(engine.run(), appended(3));
}

#[test]
fn a_date_cursor_waits_for_its_day_to_end() {
    let db = Db::new();
    db.run("ALTER TABLE events ALTER received_at TYPE date");
    let mut engine = Engine::new(&db.url);
    db.events(1, 3, "current_date - id");
    // Whose day can't end during the test.
    db.event(4, "(now() + interval '10 minutes')::date");
    assert_eq!(engine.run(), appended(3));
    db.event(5, "current_date - 2");
    assert!(engine.run().repaired);
    assert_eq!(engine.ids(), [1, 2, 3, 5]);
}

#[test]
fn a_restored_or_lost_state_doubles_nothing() {
    let db = Db::new();
    let mut engine = Engine::new(&db.url);
    db.event(1, &ago("30 days"));
    db.event(2, &ago("1 hour"));
    engine.run();
    let backup = engine.cursor.clone();
    db.event(3, "now()");
    db.event(4, "NULL");
    engine.run();
    db.run("INSERT INTO events VALUES (5, to_timestamp(1), now())");
    engine.cursor = backup;
    assert!(engine.run_in(Scope::Doubtful).repaired);
    engine.assert_equals(&db);

    engine.table.truncate(1);
    assert_eq!(engine.run_in(Scope::All).read, 5);
    engine.assert_equals(&db);
    engine.cursor = Default::default();
    assert!(engine.run_in(Scope::Doubtful).repaired);
    assert_eq!(engine.run(), IDLE);
    engine.assert_equals(&db);
}

#[test]
fn resending_never_moves_the_cursor_back() {
    let db = Db::new();
    let mut engine = Engine::new(&db.url);
    db.event(1, &ago("2 hours"));
    db.event(2, "now()");
    engine.run();
    engine.relation.settle = Duration::from_secs(3600);
    assert_eq!(engine.run_in(Scope::All).read, 2);
    engine.relation.settle = Duration::ZERO;
    assert_eq!(engine.run(), IDLE);
}

#[test]
fn marks_of_another_version_hold_the_pipeline() {
    let db = Db::new();
    let mut engine = Engine::new(&db.url);
    engine.begin(None);
    engine.cursor.0.insert("version".into(), "2".into());
    let error = engine.source.plan(&engine.relation, &engine.cursor, Scope::New).err().unwrap();
    assert_eq!(error.kind, ErrorKind::Held);
}
