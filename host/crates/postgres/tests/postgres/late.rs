//! Rows that appear, change or vanish behind the cursor.

use std::time::Duration;

use tailrace_model::{Rows, Scope};

use crate::engine::{Engine, IDLE, Ran, appended};
use crate::server::{Db, ago};

/// Events a second apart, the first an hour ago, all delivered.
fn delivered(db: &Db, events: i64) -> Engine {
    db.events(1, events, &format!("{} + id * interval '1 s'", ago("1 hour")));
    let mut engine = Engine::new(&db.reader_url);
    assert_eq!(engine.run(), appended(events as usize));
    engine
}

#[test]
fn a_row_that_ties_with_the_last_one_sent_arrives_once() {
    let db = Db::new();
    let mut engine = delivered(&db, 1);
    db.event(2, "(SELECT max(received_at) FROM events)");
    assert!(engine.run().repaired && engine.noticed("changed behind the cursor"));
    assert_eq!(engine.run(), IDLE);
    engine.assert_equals(&db);
}

#[test]
fn a_repair_sends_the_late_rows_neighbours_and_the_new_rows() {
    let db = Db::new();
    let mut engine = delivered(&db, 3000);
    db.event(3001, &ago("40 minutes"));
    db.event(3002, "now()");
    assert_eq!(engine.step(Scope::New), Ran { read: 252, repaired: true });
    engine.assert_equals(&db);
}

#[test]
fn a_repair_brings_every_passed_row_of_the_same_millisecond() {
    let db = Db::new();
    db.run("INSERT INTO events VALUES (-1, '1970-01-01 00:00:00.5001Z', '2001-01-01'), (-2, NULL, '2001-01-01')");
    db.run("INSERT INTO events VALUES (-3, '1970-01-01 00:00:00.6Z', NULL), (-4, 'infinity', '2001-01-01')");
    db.event(1, "now()");
    let mut engine = Engine::new(&db.url);
    engine.run();
    db.run(&format!(
        "INSERT INTO events VALUES (-5, '1970-01-01 00:00:00.5009Z', {0}), (-6, NULL, {0})",
        ago("1 hour")
    ));
    db.run("INSERT INTO events VALUES (-7, '1970-01-01 00:00:00.6Z', now()), (-8, 'infinity', now())");
    assert!(engine.run().repaired);
    engine.assert_equals(&db);
}

#[test]
fn with_no_usable_time_a_repair_sends_every_passed_row() {
    for time in [None, Some("note".into())] {
        let db = Db::new();
        let mut engine = Engine::new(&db.url);
        engine.relation.time = time;
        db.event(1, &ago("30 days"));
        db.event(2, "now()");
        engine.run();
        db.run(&format!("INSERT INTO events VALUES (3, to_timestamp(1), {})", ago("1 hour")));
        assert_eq!(engine.run(), Ran { read: 3, repaired: true });
        engine.assert_equals(&db);
    }
}

#[test]
fn a_late_row_is_found_although_deletes_cancel_it_in_the_count() {
    for deleted in [1, 2] {
        let db = Db::new();
        let mut engine = delivered(&db, 5);
        db.event(6, "(SELECT min(received_at) FROM events)");
        db.run(&format!("DELETE FROM events WHERE id <= {deleted}"));
        engine.run();
        assert_eq!(engine.ids(), [1, 2, 3, 4, 5, 6]);
    }
}

#[test]
fn ageing_rows_out_and_updating_other_columns_cause_no_run_of_repairs() {
    let db = Db::new();
    let mut engine = delivered(&db, 1000);
    engine.relation.fields.push("note".into());
    let repairs = (1..=8).filter(|round| {
        db.run(&format!("DELETE FROM events WHERE id <= {round} * 100; UPDATE events SET note = '{round}'"));
        db.event(1000 + round, "now()");
        engine.run().repaired
    });
    assert_eq!(repairs.collect::<Vec<_>>(), [1]);
    assert_eq!(engine.ids(), (1..=1008).collect::<Vec<_>>());
}

#[test]
fn a_source_that_is_always_late_still_gets_a_normal_plan_after_each_repair() {
    let db = Db::new();
    let mut engine = delivered(&db, 1);
    for round in 1..=6 {
        db.event(round * 10, &ago("2 hours"));
        db.event(round * 10 + 1, "now()");
        assert_eq!(engine.step(Scope::New).repaired, round % 2 == 1);
    }
    engine.run();
    engine.assert_equals(&db);
}

#[test]
fn an_unseen_transaction_is_watched_for_beyond_recheck() {
    let db = Db::new();
    let (mut engine, slow) = (delivered(&db, 1), db.session());
    engine.relation.recheck = Duration::ZERO;
    slow.run("BEGIN");
    slow.event(2, "now()");
    for id in 3..6 {
        db.event(id, "now()");
        assert_eq!([engine.run(), engine.run()], [appended(1), IDLE]);
    }
    slow.run("COMMIT");
    assert!(engine.run().repaired);
    engine.assert_equals(&db);
}

#[test]
fn rows_older_than_recheck_are_not_counted() {
    let db = Db::new();
    db.event(1, &ago("30 days"));
    db.event(2, "now()");
    let mut engine = Engine::new(&db.url);
    engine.run();
    db.run("DELETE FROM events WHERE id = 1");
    db.event(3, &ago("8 days"));
    assert_eq!(engine.run(), IDLE);
    engine.run_in(Scope::All);
    assert_eq!(engine.ids(), [1, 2, 3]);
}

#[test]
fn a_query_is_recounted_like_a_table() {
    let db = Db::new();
    let mut engine = Engine::new(&db.url);
    engine.relation.rows =
        Rows::Query("SELECT id, time, received_at FROM events AS source WHERE id > 0; -- all".into());
    db.events(0, 1, "now()");
    engine.run();
    db.event(2, &ago("1 hour"));
    engine.run();
    assert_eq!(engine.ids(), [1, 2]);
}
