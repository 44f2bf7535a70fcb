//! Naming tables, queries and columns, and what goes wrong while reading them.

use tailrace_model::{Cursor, Error, ErrorKind, Relation, Rows, Scope};

use crate::engine::{Engine, appended, batches};
use crate::server::{Db, open, relation};

fn plan_error(url: &str, relation: &Relation) -> Error {
    open(url).plan(relation, &Cursor::default(), Scope::New).err().unwrap()
}

#[test]
fn odd_names_and_views_work() {
    let db = Db::new();
    db.events(1, 3, "now()");
    db.run(
        r#"CREATE SCHEMA "My App";
        CREATE VIEW "My App"."a.""b" AS SELECT id, time, received_at "se""lect" FROM events"#,
    );
    let mut engine = Engine::new(&db.url);
    engine.relation.rows = Rows::Table(r#"My App."a.""b""#.into());
    engine.relation.cursor = "se\"lect".into();
    assert_eq!(engine.source.columns(&engine.relation.rows).unwrap(), ["id", "time", "se\"lect"]);
    assert_eq!(engine.run(), appended(3));
    assert_eq!(batches(engine.source.sample(&engine.relation, 2).unwrap())[0].num_rows(), 2);
}

#[test]
fn a_query_may_end_in_semicolons_and_comments() {
    let db = Db::new();
    for query in [
        "SELECT 1 AS a;",
        "SELECT 1 AS a -- it's over",
        "-- first\nWITH t AS (SELECT 1 AS a) TABLE t ; /* a /* nested */ ; */ ;\n",
        r"SELECT ';)--' || E'\';''' || $x$;$$)$x$ || 'é\' AS a",
        r#"SELECT a$b$ AS a FROM (SELECT 1 AS a$b$) AS ");""#,
    ] {
        assert_eq!(open(&db.url).columns(&Rows::Query(query.into())).unwrap(), ["a"], "{query}");
    }
}

#[test]
fn mistakes_in_the_config_are_named() {
    let db = Db::new();
    db.run("CREATE SCHEMA app; CREATE TABLE app.clicks ()");
    let query = |query: &str| Relation { rows: Rows::Query(query.into()), ..relation("", &[]) };
    let cases = [
        (relation("Events", &[]), "no table or view `Events` Did you mean `events`?"),
        (relation("clicks", &[]), "Did you mean `app.clicks`?"),
        (relation("no.such", &[]), "no table or view `no.such`"),
        (relation("events; DROP TABLE events", &[]), "no table or view"),
        (relation("a.b.c", &[]), "is not a table's name"),
        (relation("events", &["notes"]), "no column `notes` Did you mean `note`?"),
        (Relation { cursor: "id".into(), ..relation("events", &[]) }, "`id` has the type int8"),
        (Relation { timezone: Some("Mars".into()), ..relation("events", &[]) }, "`Mars` is not a time zone"),
        (query("SELECT 1; SELECT 2"), "more than one statement"),
        (query("SELECT 1) AS a, (SELECT 2"), "never opened"),
        (query("SELECT 'a"), "never closes"),
        (query(" ; -- nothing"), "is empty"),
        (query("SELECT $1::int"), "has a parameter"),
        (query("SELEC 1"), "syntax error"),
        (query("SELECT *, received_at FROM events"), "two columns named `received_at`"),
    ];
    for (relation, words) in cases {
        let error = plan_error(&db.url, &relation);
        assert!(error.kind == ErrorKind::Config && format!("{error} {}", error.remedy).contains(words), "{error:?}");
    }
}

#[test]
fn only_the_columns_in_use_need_a_grant() {
    let db = Db::new();
    db.event(1, "now()");
    db.event(2, "NULL");
    db.run(&format!("REVOKE ALL ON events FROM {0}; GRANT SELECT (id, time, received_at) ON events TO {0}", db.name));
    assert_eq!(Engine::new(&db.reader_url).run(), appended(2));
    assert_eq!(plan_error(&db.reader_url, &relation("events", &["note"])).kind, ErrorKind::Permission);
}

#[test]
fn a_query_can_write_nothing_and_a_failed_scan_stays_failed() {
    let db = Db::new();
    db.run("CREATE SEQUENCE counter");
    for (query, kind) in [
        ("SELECT nextval('counter') a", ErrorKind::Config),
        ("SELECT 1 / (3 - generate_series(1, 5)) a", ErrorKind::Data),
    ] {
        let relation = Relation { rows: Rows::Query(query.into()), ..relation("", &["a"]) };
        let mut scan = open(&db.url).sample(&relation, 10).unwrap();
        assert_eq!([scan.next().err().unwrap().kind, scan.next().err().unwrap().kind], [kind, kind]);
    }
}

const READERS: &str =
    "FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'tailrace reader'";

/// It has more rows than any machine could hold.
fn endless() -> Relation {
    Relation { rows: Rows::Query("SELECT generate_series(1, 1000000000000) AS a".into()), ..relation("", &["a"]) }
}

#[test]
fn a_scan_that_loses_its_session_asks_for_a_retry() {
    let db = Db::new();
    let mut scan = open(&db.url).sample(&endless(), usize::MAX).unwrap();
    scan.next().unwrap();
    db.run(&format!("SELECT pg_terminate_backend(pid) {READERS}"));
    let error = std::iter::repeat_with(|| scan.next()).find_map(|piece| piece.map(Option::unwrap).err());
    assert_eq!(error.unwrap().kind, ErrorKind::Retry);
}

#[test]
fn the_server_waits_for_a_slow_scan_and_is_freed_by_a_dropped_one() {
    let db = Db::new();
    let eventually = |condition: &str| {
        let holds = || db.run(&format!("SELECT {condition} {READERS}")) == ["t"];
        assert!((0..3000).any(|_| holds() || db.run("SELECT pg_sleep(0.02)").is_empty()), "{condition}");
    };
    let mut scan = open(&db.url).sample(&endless(), usize::MAX).unwrap();
    scan.next().unwrap();
    eventually("wait_event = 'ClientWrite'");
    std::thread::spawn(|| drop(scan)).join().unwrap();
    eventually("count(*) = 0");
}
