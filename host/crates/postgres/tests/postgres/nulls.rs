//! Rows whose cursor value is NULL.

use std::time::Duration;

use tailrace_model::Scope;

use crate::engine::{Engine, IDLE, appended};
use crate::server::{Db, ago};

#[test]
fn they_are_sent_once() {
    let db = Db::new();
    let mut engine = Engine::new(&db.url);
    db.events(1, 3, "NULL");
    assert_eq!([engine.run(), engine.run()], [appended(3), IDLE]);
    db.event(4, "now()");
    assert_eq!(engine.run(), appended(1));
    db.event(5, "NULL");
    assert!(engine.run().repaired);
    assert_eq!(engine.run(), IDLE);
    engine.assert_equals(&db);
}

#[test]
fn one_that_gets_a_value_is_not_doubled_even_as_its_twin_takes_its_place() {
    for stamp in ["now()", &ago("1 hour"), &ago("30 days")] {
        let db = Db::new();
        let mut engine = Engine::new(&db.url);
        db.event(1, &ago("1 minute"));
        db.event(2, "NULL");
        engine.run();
        db.run(&format!("UPDATE events SET received_at = {stamp} WHERE id = 2"));
        db.run("INSERT INTO events VALUES (3, to_timestamp(2), NULL)");
        engine.run();
        engine.assert_equals(&db);
    }
}

#[test]
fn one_whose_value_has_yet_to_settle_is_not_doubled_later() {
    let db = Db::new();
    let mut engine = Engine::new(&db.url);
    engine.relation.settle = Duration::from_secs(3600);
    db.event(1, "NULL");
    db.event(2, "'2999-01-01'");
    engine.run();
    db.run("UPDATE events SET received_at = now() WHERE id = 1");
    assert_eq!([engine.run(), engine.run()], [IDLE, IDLE]);
    engine.relation.settle = Duration::ZERO;
    assert!(engine.run().repaired);
    // The junk date leaves the present in no doubt.
    db.event(3, "now()");
    assert_eq!(engine.run(), appended(1));
    assert_eq!(engine.ids(), [1, 3]);
}

#[test]
fn one_that_gets_a_value_just_after_a_repair_waits_for_the_next_run() {
    let db = Db::new();
    let mut engine = Engine::new(&db.url);
    engine.begin(None);
    db.event(1, "NULL");
    assert!(engine.step(Scope::New).repaired);
    db.run("UPDATE events SET received_at = now()");
    db.event(2, "now()");
    assert_eq!(engine.step(Scope::New), IDLE);
    assert!(engine.run().repaired);
    engine.assert_equals(&db);
}

#[test]
fn history_leaves_out_one_that_no_plan_has_counted() {
    let db = Db::new();
    let mut engine = Engine::new(&db.url);
    db.events(1, 500, "NULL");
    assert!(engine.backfill(None).is_empty());
    engine.begin(None);
    db.event(501, "NULL");
    assert_eq!(engine.backfill(None), (1..=500).collect::<Vec<_>>());
    db.run("UPDATE events SET received_at = now() WHERE id = 501");
    assert_eq!(engine.run(), appended(1));
    engine.assert_equals(&db);
}
