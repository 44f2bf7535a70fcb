//! Calls into a guest: what goes in and comes out, traps, rows, and WASI.

use std::time::Duration;

use serde_json::json;
use tailrace_model::{Change, Error, ErrorKind, Level, Nonce, Payload, Slot, Table, WriteMode};

use crate::puppet::{Puppet, Rows, Setup, assert_error};
use crate::server::Server;

async fn puppet() -> Puppet {
    Setup::new(json!({})).open().await
}

#[tokio::test]
async fn each_call_carries_its_arguments_and_result() {
    let mut destination = puppet().await.destination;
    assert_eq!(destination.check("only").await.unwrap(), "only");
    assert_eq!(destination.prepare_table(&Table::users(), false).await.unwrap(), None);
    let state = destination.prepare_table(&Table::users(), true).await.unwrap().unwrap();
    assert_eq!((state.address, state.generation.as_str()), (Table::users().name, "ssid"));

    let (slot, nonce) = (Slot { series: "series".into(), sequence: 7 }, Nonce(json!(["next"]).to_string()));
    let change = Change {
        table: Table::users(),
        mode: WriteMode::Merge,
        slot,
        nonce,
        lossless: false,
        stamped_at: None,
        span: None,
    };
    let receipt = destination.commit(&change, Payload::Staged(3)).await.unwrap();
    assert_eq!((&receipt.nonce, receipt.rows, receipt.bytes_billed), (&change.nonce, Some(3), 7));
    destination.commit(&change, Payload::Direct(Box::new(Rows::of(["a"])))).await.unwrap();
    assert_eq!(destination.outcome(&change.slot).await.unwrap().unwrap().nonce.0, "series");
    destination.discard(&change.nonce).await.unwrap();
}

#[tokio::test]
async fn a_guests_error_keeps_its_parts_but_is_bounded_and_printable() {
    let mut puppet = puppet().await;
    let expected = Error::new(ErrorKind::Quota, "used up\\u{1b}[2J").remedy("Wait.");
    let expected = Error { retry_after: Some(Duration::from_millis(1500)), ..expected };
    assert_eq!(puppet.error(json!(["fail", "used up\u{1b}[2J", "Wait."])).await, expected);
    assert!(puppet.error(json!(["fail", "é".repeat(50_000)])).await.message.len() < 5000);
}

#[tokio::test]
async fn a_panic_shows_its_message_and_place_and_the_next_call_works() {
    let mut puppet = puppet().await;
    let error = puppet.error(json!(["all", ["print", "noise ".repeat(10_000)], ["panic", "out of cheese"]])).await;
    assert_error(&error, ErrorKind::Bug, &["the connector panicked at", "command.rs:", "out of cheese"]);
    assert!(!error.message.contains("noise") && !error.message.contains("BACKTRACE"), "{error}");
    puppet.destination.discard(&Nonce("nonce".into())).await.unwrap();
}

#[tokio::test]
async fn endless_recursion_traps() {
    let mut puppet = puppet().await;
    assert_error(&puppet.error(json!(["recurse"])).await, ErrorKind::Bug, &["stack"]);
    puppet.ok(json!(["config"])).await;
}

#[tokio::test]
async fn a_cancelled_call_leaves_the_destination_usable() {
    let mut puppet = puppet().await;
    assert!(tokio::time::timeout(Duration::from_millis(20), puppet.run(json!(["spin"]))).await.is_err());
    puppet.ok(json!(["config"])).await;
}

#[tokio::test]
async fn rows_come_as_chunks_that_can_be_read_in_part() {
    let command = json!(["all", ["columns"], ["next"], ["next"], ["next"], ["read", 1, 2], ["read", 3, u64::MAX]]);
    let got = puppet().await.stage(Rows::of(["hello", ""]), command).await.unwrap();
    assert_eq!(got[0][0], "ssid");
    assert_eq!(json!(got.as_array().unwrap()[1..]), json!([[5, false], [0, true], null, "el", "lo"]));
}

#[tokio::test]
async fn a_failed_read_fails_the_call_whatever_the_guest_says() {
    let failure = Error::new(ErrorKind::Held, "the file was rewritten").remedy("Choose.");
    let mut puppet = puppet().await;
    for ending in [json!(["config"]), json!(["next"]), json!(["fail", "something else"])] {
        let rows = Rows { failure: Some(failure.clone()), ..Rows::of(["a"]) };
        assert_eq!(puppet.stage(rows, json!(["all", ["next"], ["try", ["next"]], ending])).await, Err(failure.clone()));
    }
}

#[tokio::test]
async fn rows_end_with_their_call() {
    let mut puppet = puppet().await;
    puppet.stage(Rows::of(["a"]), json!(["config"])).await.unwrap();
    assert_error(&puppet.error(json!(["next"])).await, ErrorKind::Bug, &["after the call"]);
}

#[tokio::test]
async fn wasi_grants_nothing() {
    let (server, file) = (Server::ok().await, tempfile::NamedTempFile::new().unwrap());
    let mut puppet = Setup::reaching(&server.origin).open().await;
    let socket = format!("127.0.0.1:{}", server.port);
    let got = puppet.ok(json!(["all", ["read_file", file.path()], ["connect", socket], ["environment"]])).await;
    assert_eq!(got, json!([false, false, 0]));
}

#[tokio::test]
async fn log_lines_and_printed_text_reach_the_log() {
    let mut puppet = puppet().await;
    puppet.ok(json!(["all", ["log", "one\nline"], ["print", "printed"]])).await;
    assert_eq!(puppet.log(), [(Level::Info, "one\\nline".into()), (Level::Debug, "printed".into())]);
}

#[tokio::test]
async fn configure_has_access_to_nothing() {
    let server = Server::ok().await;
    for command in [json!(["send", {"url": server.origin}]), json!(["authenticate", "a"]), json!(["sql", "SELECT 1"])] {
        let setup = Setup::new(json!({"origins": [server.origin], "sqlite": "a.db", "on_configure": command}));
        assert_error(&setup.refusal().await, ErrorKind::Permission, &["access to nothing"]);
    }
    assert!(server.seen().is_empty());
}
