//! Each limit stops a guest, names its key, and leaves the host well.

use std::time::Duration;

use serde_json::json;
use tailrace_model::{ErrorKind, Level, Limits};

use crate::puppet::{Puppet, Rows, Setup, assert_error};
use crate::server::{Reply, Server, reply};

const MIB: usize = 1 << 20;

async fn limited(change: impl FnOnce(&mut Limits)) -> Puppet {
    Setup::new(json!({})).with(|setup| change(&mut setup.limits)).open().await
}

#[tokio::test]
async fn memory_is_limited() {
    let mut puppet = limited(|limits| limits.memory = 8 << 20).await;
    let error = puppet.error(json!(["allocate", 9 * MIB])).await;
    assert_error(&error, ErrorKind::Config, &["memory limit of 8 MiB", "`memory` under [limits]"]);
    puppet.ok(json!(["allocate", 4 * MIB])).await;
}

#[tokio::test]
async fn chunks_count_against_memory_until_dropped() {
    let rows = || Rows::of((0..9).map(|_| vec![0; MIB]));
    let mut puppet = limited(|limits| limits.memory = 8 << 20).await;
    let error = puppet.stage(rows(), json!(["repeat", 9, ["next"]])).await.unwrap_err();
    assert_error(&error, ErrorKind::Config, &["chunks", "`memory`"]);
    puppet.stage(rows(), json!(["repeat", 9, ["all", ["next"], ["drop"]]])).await.unwrap();
}

#[tokio::test]
async fn handles_are_limited() {
    let rows = || Rows::of(vec![""; 5000]);
    let mut puppet = limited(|_| ()).await;
    let error = puppet.stage(rows(), json!(["repeat", 5000, ["next"]])).await.unwrap_err();
    assert_error(&error, ErrorKind::Bug, &["handles"]);
    puppet.stage(rows(), json!(["repeat", 5000, ["all", ["next"], ["drop"]]])).await.unwrap();
}

#[tokio::test]
async fn cpu_time_is_limited_and_sleep_uses_none() {
    let mut puppet = limited(|limits| limits.cpu_time = Duration::from_millis(500)).await;
    assert_error(&puppet.error(json!(["spin"])).await, ErrorKind::Config, &["CPU time", "`cpu_time`"]);
    puppet.ok(json!(["repeat", 3, ["sleep", 200]])).await;
}

#[tokio::test]
async fn a_spinning_guest_lets_another_work_on_the_same_thread() {
    let (mut spinner, mut worker) = (limited(|_| ()).await, limited(|_| ()).await);
    tokio::select! {
        biased;
        ended = spinner.run(json!(["spin"])) => panic!("the spinner ended first: {ended:?}"),
        _ = worker.ok(json!(["repeat", 3, ["sleep", 1]])) => {}
    }
}

#[tokio::test]
async fn wall_time_is_limited() {
    let mut puppet = limited(|limits| limits.wall_time = Duration::from_secs(1)).await;
    assert_error(&puppet.error(json!(["sleep", u64::MAX])).await, ErrorKind::Config, &["wall time", "`wall_time`"]);
    puppet.ok(json!(["config"])).await;
}

#[tokio::test]
async fn responses_are_limited() {
    let server = Server::start(|request| reply(200, &[], "x".repeat(request.path[1..].parse().unwrap()))).await;
    let mut puppet = Setup::reaching(&server.origin).with(|setup| setup.limits.response_size = 1000).open().await;
    let error = puppet.error(json!(["send", {"url": server.url("/1001")}])).await;
    assert_error(&error, ErrorKind::Config, &["1,000 bytes", "`response_size`"]);
    puppet.ok(json!(["send", {"url": server.url("/1000")}])).await;
}

#[tokio::test]
async fn requests_in_flight_are_limited() {
    let server = Server::start(|_| Reply::Silence).await;
    let mut puppet = Setup::reaching(&server.origin).open().await;
    let start = json!(["start", {"url": server.origin}]);
    assert_error(&puppet.error(json!(["repeat", 17, start])).await, ErrorKind::Bug, &["16 requests in flight"]);
    puppet.ok(json!(["repeat", 2, ["all", ["repeat", 16, start], ["drop"]]])).await;
}

#[tokio::test]
async fn a_log_flood_is_dropped_with_one_warning_even_across_a_trap() {
    let mut puppet = limited(|limits| limits.log_size = 1000).await;
    let flood = json!(["repeat", 500, ["log", ""]]);
    puppet.error(json!(["all", flood, ["panic"]])).await;
    puppet.ok(flood).await;
    let log = puppet.log();
    let ((level, warning), lines) = log.split_last().unwrap();
    assert!(*level == Level::Warn && warning.contains("`log_size`"), "{warning}");
    assert!(lines.len() < 100 && lines.iter().all(|(level, _)| *level == Level::Info));
}
