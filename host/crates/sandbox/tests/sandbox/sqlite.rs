//! The `sqlite` capability: what works in its one file, and that nothing works outside it.

use std::os::unix::fs::symlink;
use std::sync::Arc;
use std::time::Duration;

use arrow_array::{ArrayRef, Int64Array, RecordBatch, StringArray, TimestampMicrosecondArray};
use arrow_ipc::writer::StreamWriter;
use serde_json::{Value, json};
use tailrace_model::ErrorKind;
use tempfile::{TempDir, tempdir};

use crate::puppet::{Rows, Setup, assert_error};

const ENDLESS: &str = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)";

fn database(folder: &TempDir, name: &str) -> Setup {
    Setup::new(json!({"sqlite": name})).with(|setup| setup.settings.base = folder.path().into())
}

fn all(statements: &[&str]) -> Value {
    std::iter::once(json!("all")).chain(statements.iter().map(|sql| json!(["sql", sql]))).collect()
}

fn arrow(columns: Vec<ArrayRef>) -> Vec<u8> {
    let batch = RecordBatch::try_from_iter(columns.into_iter().map(|column| ("c", column))).unwrap();
    let mut writer = StreamWriter::try_new(Vec::new(), &batch.schema()).unwrap();
    writer.write(&batch.slice(0, 1)).unwrap();
    writer.write(&batch.slice(1, batch.num_rows() - 1)).unwrap();
    writer.into_inner().unwrap()
}

#[tokio::test]
async fn a_database_is_made_on_first_use_with_durable_commits() {
    let folder = tempdir().unwrap();
    let mut puppet = database(&folder, "deep/down/a.db").open().await;
    assert!(!folder.path().join("deep").exists());
    assert_eq!(puppet.ok(all(&["PRAGMA journal_mode", "PRAGMA synchronous"])).await, json!([[["wal"]], [[2]]]));
    let got = puppet.ok(json!(["sql", "SELECT ?, ?, ?, ?, ?, x'00ff'", [null, true, i64::MIN, 1.5, "é"]])).await;
    assert_eq!(got, json!([[null, 1, i64::MIN, 1.5, "é", "00ff"]]));
    assert!(folder.path().join("deep/down/a.db").is_file());
}

#[tokio::test]
async fn temporary_tables_and_schema_queries_work() {
    let folder = tempdir().unwrap();
    let mut puppet = database(&folder, "a.db").open().await;
    puppet.ok(all(&["CREATE TABLE t (a)", "CREATE INDEX i ON t (a)", "CREATE TABLE temp.s AS SELECT 1 AS a"])).await;
    let queries = [
        "SELECT name FROM pragma_table_info('t')",
        "SELECT name FROM pragma_index_list('t')",
        "SELECT value FROM temp.s, json_each('[7]')",
    ];
    assert_eq!(puppet.ok(all(&queries)).await, json!([[["a"]], [["i"]], [[7]]]));
}

#[tokio::test]
async fn a_chunk_is_bound_row_by_row() {
    let folder = tempdir().unwrap();
    let mut puppet = database(&folder, "a.db").open().await;
    let times = vec![Some(1_709_210_096_789_999), None, Some(-1), Some(253_402_300_799_999_999)];
    let chunk = arrow(vec![
        Arc::new(Int64Array::from(vec![Some(i64::MAX), None, Some(0), Some(1)])),
        Arc::new(StringArray::from(vec![Some("a\0é"), None, Some(""), Some("z")])),
        Arc::new(TimestampMicrosecondArray::from(times)),
    ]);
    let insert = |sql: &str| json!(["all", ["next"], ["sql_chunk", sql]]);
    puppet.ok(json!(["sql", "CREATE TABLE t (a, b, c)"])).await;
    assert_eq!(puppet.stage(Rows::of([chunk.clone()]), insert("INSERT INTO t VALUES (?, ?, ?)")).await.unwrap()[1], 4);
    let expected = json!([
        [i64::MAX, "a\0é", "2024-02-29 12:34:56.789"],
        [null, null, null],
        [0, "", "1969-12-31 23:59:59.999"],
        [1, "z", "9999-12-31 23:59:59.999"],
    ]);
    assert_eq!(puppet.ok(json!(["sql", "SELECT * FROM t"])).await, expected);

    let error = puppet.stage(Rows::of([chunk]), insert("INSERT INTO t (a) VALUES (?)")).await.unwrap_err();
    assert_error(&error, ErrorKind::Config, &["parameters"]);
    let error = puppet.stage(Rows::of(["Obj\u{1}"]), insert("INSERT INTO t (a) VALUES (?)")).await.unwrap_err();
    assert_error(&error, ErrorKind::Bug, &["arrow-ipc"]);
}

#[tokio::test]
async fn an_open_transaction_is_rolled_back_however_the_call_ends() {
    let folder = tempdir().unwrap();
    let mut puppet = database(&folder, "a.db").open().await;
    puppet.ok(json!(["sql", "CREATE TABLE t (a)"])).await;
    for ending in [json!(["config"]), json!(["fail"]), json!(["panic"])] {
        puppet.run(json!(["all", all(&["BEGIN", "INSERT INTO t VALUES (1)"]), ending])).await.ok();
        assert_eq!(puppet.ok(all(&["BEGIN IMMEDIATE", "SELECT count(*) FROM t"])).await[1], json!([[0]]));
    }
}

#[tokio::test]
async fn a_statement_is_stopped_by_wall_time_and_response_size() {
    let folder = tempdir().unwrap();
    let mut setup = database(&folder, "a.db");
    (setup.limits.wall_time, setup.limits.response_size) = (Duration::from_secs(2), 1000);
    let mut puppet = setup.open().await;
    let error = puppet.error(json!(["sql", format!("{ENDLESS} SELECT i FROM n")])).await;
    assert_error(&error, ErrorKind::Config, &["`response_size`"]);
    let error = puppet.error(all(&["BEGIN IMMEDIATE", &format!("{ENDLESS} SELECT count(*) FROM n")])).await;
    assert_error(&error, ErrorKind::Config, &["`wall_time`"]);
    puppet.ok(json!(["sql", "BEGIN IMMEDIATE"])).await;
}

#[tokio::test]
async fn a_busy_database_can_be_retried() {
    let folder = tempdir().unwrap();
    let mut puppet = database(&folder, "a.db").open().await;
    puppet.ok(json!(["sql", "CREATE TABLE t (a)"])).await;
    let other = rusqlite::Connection::open(folder.path().join("a.db")).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    // A reader that turns writer is refused without the wait.
    let error = puppet.error(all(&["BEGIN", "SELECT * FROM t", "INSERT INTO t VALUES (1)"])).await;
    assert_error(&error, ErrorKind::Retry, &["a.db is busy"]);
}

#[tokio::test]
async fn no_statement_reaches_another_file_or_changes_the_rules() {
    let folder = tempdir().unwrap();
    let mut puppet = database(&folder, "a.db").open().await;
    let other = folder.path().join("other");
    let other = other.to_str().unwrap();
    let statements = [
        &format!("ATTACH '{other}' AS other"),
        &format!("ATTACH '{other}' || '' AS other"),
        &format!("VACUUM INTO '{other}'"),
        &format!("SELECT load_extension('{other}')"),
        &format!("PRAGMA temp_store_directory = '{other}'"),
        "PRAGMA Writable_Schema = ON",
        "PRAGMA synchronous = OFF",
        "PRAGMA database_list",
        "CREATE VIRTUAL TABLE v USING fts5(a)",
    ];
    for sql in statements {
        assert_error(&puppet.error(json!(["sql", sql])).await, ErrorKind::Permission, &["closed to this statement"]);
    }
    assert_error(&puppet.error(json!(["sql", "SELECT 1; SELECT 2"])).await, ErrorKind::Config, &["one statement"]);
    assert!(!folder.path().join("other").exists());
}

#[tokio::test]
async fn a_database_may_not_lie_in_a_protected_folder() {
    let folder = tempdir().unwrap();
    let state = folder.path().join("state");
    let guarded = |name| database(&folder, name).with(|setup| setup.settings.protected = vec![state.clone()]);
    assert_error(&guarded("state/a.db").refusal().await, ErrorKind::Permission, &["its own files"]);

    std::fs::create_dir(&state).unwrap();
    symlink(&state, folder.path().join("link")).unwrap();
    for name in ["new/../state/a.db", "link/a.db", "new/../link/deep/a.db"] {
        assert_error(&guarded(name).refusal().await, ErrorKind::Permission, &["its own files"]);
    }
    symlink(state.join("a.db"), folder.path().join("dangling.db")).unwrap();
    guarded("dangling.db").open().await.error(json!(["sql", "CREATE TABLE t (a)"])).await;
    assert_eq!(state.read_dir().unwrap().count(), 0);
    assert!(guarded("state.db").configure().await.is_ok());
}

#[tokio::test]
async fn special_names_are_only_file_names() {
    let folder = tempdir().unwrap();
    for name in ["file:b.db?mode=memory", ":memory:"] {
        database(&folder, name).open().await.ok(json!(["sql", "CREATE TABLE t (a)"])).await;
        assert!(folder.path().join(name).is_file(), "{name}");
    }
}

#[tokio::test]
async fn a_missing_grant_or_a_wrong_file_is_explained() {
    let select = json!(["sql", "SELECT 1"]);
    let error = Setup::new(json!({})).open().await.error(select.clone()).await;
    assert_error(&error, ErrorKind::Permission, &["grants no SQLite database"]);
    let folder = tempdir().unwrap();
    std::fs::write(folder.path().join("notes.txt"), "notes ".repeat(100)).unwrap();
    let error = database(&folder, "notes.txt").open().await.error(select).await;
    assert_error(&error, ErrorKind::Config, &["notes.txt", "other kind of file"]);
    assert_error(&database(&folder, ".").refusal().await, ErrorKind::Config, &["not a folder"]);
}
