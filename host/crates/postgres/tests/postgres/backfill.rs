//! Where a pipeline begins, and the history behind that.

use jiff::{SignedDuration, Timestamp};
use tailrace_model::Span;

use crate::engine::{Engine, IDLE, appended};
use crate::server::{Db, ago};

#[test]
fn history_is_not_taken_for_late_rows_but_a_late_row_is() {
    let db = Db::new();
    let mut engine = Engine::new(&db.url);
    db.events(1, 3, "now() - id * interval '3 days'");
    db.event(4, "NULL");
    engine.begin(None);
    assert_eq!(engine.run(), IDLE);
    db.event(5, &ago("1 minute"));
    engine.run();
    assert_eq!(engine.ids(), [5]);
    engine.backfill(None);
    engine.assert_equals(&db);
}

#[test]
fn beginning_now_skips_no_open_transaction() {
    let db = Db::new();
    for (id, url) in (1..).zip([&db.url, &db.reader_url]) {
        let (mut engine, slow) = (Engine::new(url), db.session());
        slow.run("BEGIN");
        slow.event(id, "now()");
        engine.begin(None);
        assert_eq!(engine.run(), IDLE);
        slow.run("COMMIT");
        engine.run();
        assert!(engine.ids().contains(&id));
    }
}

#[test]
fn a_start_divides_backfill_from_sync_exactly() {
    let db = Db::new();
    let mut engine = Engine::new(&db.url);
    db.event(1, "'2020-01-01 09:59:59.999999Z'");
    db.event(2, "'2020-01-01 10:00:00Z'");
    engine.begin(Some("2020-01-01T10:00:00Z".parse().unwrap()));
    assert_eq!(engine.backfill(None), [1]);
    assert_eq!(engine.run(), appended(1));
}

#[test]
fn rows_before_a_start_in_the_future_are_left_to_backfill() {
    let db = Db::new();
    let mut engine = Engine::new(&db.url);
    engine.begin(Some(Timestamp::now() + SignedDuration::from_hours(1)));
    db.event(1, "now()");
    assert_eq!(engine.run(), IDLE);
}

#[test]
fn an_old_event_that_arrives_during_a_backfill_belongs_to_sync() {
    let db = Db::new();
    let mut engine = Engine::new(&db.url);
    db.event(1, &ago("1 hour"));
    engine.begin(None);
    db.event(2, "now()");
    assert_eq!(engine.backfill(Some(Span { start: 0, end: 10_000_000 })), [1]);
    assert_eq!(engine.run(), appended(1));
    engine.backfill(None);
    engine.assert_equals(&db);
}

#[test]
fn the_span_is_pushed_down_where_the_type_allows() {
    let db = Db::new();
    let mut engine = Engine::new(&db.url);
    db.events(1, 9, &ago("1 hour"));
    db.run("ALTER TABLE events ADD wall timestamp; UPDATE events SET wall = time AT TIME ZONE 'Asia/Kolkata'");
    engine.relation.timezone = Some("Asia/Kolkata".into());
    engine.begin(None);
    let span = Some(Span { start: 3_000_000, end: 6_000_000 });
    for (time, read) in [("time", 3..6), ("wall", 3..6), ("id", 1..10)] {
        engine.relation.time = Some(time.into());
        assert_eq!(engine.backfill(span), read.collect::<Vec<_>>());
    }
    engine.relation.time = Some("time".into());
    assert_eq!(engine.backfill(Some(Span { start: i64::MIN, end: i64::MAX })).len(), 9);
}
