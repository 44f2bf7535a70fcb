//! Rows that are merged by key, and move forward when they are updated.

use tailrace_model::Scope;

use crate::engine::{Engine, IDLE, appended};
use crate::server::{Db, ago};

fn merging(db: &Db) -> Engine {
    let mut engine = Engine::new(&db.reader_url);
    engine.relation.merges = true;
    engine.run();
    engine.table.clear();
    engine
}

#[test]
fn updates_resend_a_bounded_number_of_rows_and_never_overlap() {
    let db = Db::new();
    db.events(1, 20_000, &format!("{} + id * interval '1 ms'", ago("1 hour")));
    let mut engine = merging(&db);
    db.run("UPDATE events SET received_at = now() WHERE id % 200 = 0");
    let ran = engine.run();
    assert!(!ran.repaired && (100..5500).contains(&ran.read), "{ran:?}");
    assert!((0..10).any(|_| engine.run() == IDLE));
    assert_eq!(engine.run_in(Scope::All), appended(20_000));
}

#[test]
fn a_late_update_is_sent_although_more_rows_leave_its_range() {
    let db = Db::new();
    db.event(1, &ago("30 days"));
    db.events(2, 5, &ago("1 hour"));
    let mut engine = merging(&db);
    db.run(&format!("UPDATE events SET received_at = {} WHERE id = 1", ago("2 hours")));
    db.run("UPDATE events SET received_at = now() WHERE id IN (2, 3)");
    assert!(!engine.run().repaired);
    assert!(engine.ids().starts_with(&[1, 2, 3]));
    assert_eq!(engine.run(), IDLE);
}

#[test]
fn a_row_with_no_version_is_sent_when_it_changes() {
    let db = Db::new();
    db.event(1, "NULL");
    let mut engine = merging(&db);
    assert_eq!(engine.run(), IDLE);
    db.run("UPDATE events SET time = now()");
    assert_eq!(engine.run(), appended(1));
}
