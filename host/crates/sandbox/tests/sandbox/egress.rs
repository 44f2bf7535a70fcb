//! Requests, and the grants that bound them.

use std::time::Duration;

use serde_json::json;
use tailrace_model::{ErrorKind, Grant};

use crate::puppet::{Rows, Setup, assert_error};
use crate::server::{Reply, Server, reply};

#[tokio::test]
async fn a_body_is_its_bytes_and_chunk_slices_joined() {
    let server = Server::start(|_| reply(418, &[("X-Tea", "green")], "short and stout")).await;
    let mut puppet = Setup::reaching(&server.origin).open().await;
    let body = json!(["<", [0, 1, 4], "", [1, 0, 0], [1, 0, 5], ">"]);
    let request = json!({"method": "PUT", "url": server.url("/a?b=c"), "headers": {"X-Mine": "1"}, "body": body});
    let command = json!(["all", ["next"], ["next"], ["start", request], ["drop_chunks"], ["wait"]]);
    let response = &puppet.stage(Rows::of(["hello", "world"]), command).await.unwrap()[4][0];
    assert_eq!((&response["status"], &response["headers"]["x-tea"]), (&json!(418), &json!("green")));
    assert_eq!(response["body"], "short and stout");
    let seen = &server.seen()[0];
    assert_eq!([&seen.method, &seen.path, &seen.headers["x-mine"], &seen.body], ["PUT", "/a?b=c", "1", "<elloworld>"]);
}

#[tokio::test]
async fn a_slice_outside_its_chunk_is_refused() {
    let server = Server::ok().await;
    let mut puppet = Setup::reaching(&server.origin).open().await;
    for slice in [json!([0, 1, 5]), json!([0, u64::MAX, 2])] {
        let command = json!(["all", ["next"], ["send", {"url": server.origin, "body": [slice]}]]);
        assert_error(&puppet.stage(Rows::of(["hello"]), command).await.unwrap_err(), ErrorKind::Bug, &["outside"]);
    }
}

#[tokio::test]
async fn connections_are_pooled_and_an_empty_post_has_a_length() {
    let server = Server::ok().await;
    let origin = format!("http://localhost:{}", server.port);
    Setup::reaching(&origin).open().await.ok(json!(["repeat", 3, ["send", {"method": "POST", "url": origin}]])).await;
    assert!(server.seen().iter().all(|seen| seen.connection == 0 && seen.headers["content-length"] == "0"));
}

#[tokio::test]
async fn a_request_goes_on_while_the_guest_does_other_work() {
    let (arrived, mut arrivals) = tokio::sync::mpsc::unbounded_channel();
    let server = Server::start(move |_| arrived.send(()).map_or(Reply::HangUp, |()| Reply::Silence)).await;
    let mut puppet = Setup::reaching(&server.origin).open().await;
    tokio::select! {
        ended = puppet.run(json!(["all", ["start", {"url": server.origin}], ["spin"]])) => panic!("{ended:?}"),
        _ = arrivals.recv() => {}
    }
}

#[tokio::test]
async fn only_granted_origins_are_reached_and_redirects_are_not_followed() {
    let other = Server::ok().await;
    let target = other.origin.clone();
    let server = Server::start(move |_| reply(307, &[("location", &target)], "")).await;
    let mut puppet = Setup::reaching(&server.origin).open().await;
    let response = puppet.ok(json!(["send", {"url": server.origin}])).await;
    assert_eq!((&response["status"], &response["headers"]["location"]), (&json!(307), &json!(other.origin)));

    for url in
        [other.origin.clone(), server.origin.replace("http", "https"), server.origin.replace("127.0.0.1", "localhost")]
    {
        assert_error(&puppet.error(json!(["send", {"url": url}])).await, ErrorKind::Permission, &[&url, "granted"]);
    }
    let disguised = format!("{}@127.0.0.1:{}", server.origin, other.port);
    assert_error(&puppet.error(json!(["send", {"url": disguised}])).await, ErrorKind::Config, &["user name"]);
    assert_eq!((server.seen().len(), other.seen().len()), (1, 0));
}

#[tokio::test]
async fn the_hosts_own_headers_and_tunnels_are_refused() {
    let server = Server::ok().await;
    let mut puppet = Setup::reaching(&server.origin).open().await;
    for name in
        ["Host", "AUTHORIZATION", "Proxy-Authorization", "content-length", "Transfer-Encoding", "Accept-Encoding"]
    {
        let error = puppet.error(json!(["send", {"url": server.origin, "headers": {name: "1"}}])).await;
        assert_error(&error, ErrorKind::Permission, &[&name.to_lowercase()]);
    }
    for method in ["CONNECT", "TRACE", "get"] {
        let error = puppet.error(json!(["send", {"url": server.origin, "method": method}])).await;
        assert_error(&error, ErrorKind::Permission, &[method]);
    }
    let error = puppet.error(json!(["send", {"url": server.origin, "headers": {"a": "1\r\nhost: b"}}])).await;
    assert_error(&error, ErrorKind::Bug, &["malformed header"]);
    assert!(server.seen().is_empty());
}

#[tokio::test]
async fn asking_beyond_a_listed_grant_prints_the_line_to_add() {
    let listing = |origins: &[&str], sqlite: Option<&str>| {
        let grant =
            Grant::Listed { origins: origins.iter().map(|&o| o.into()).collect(), sqlite: sqlite.map(Into::into) };
        Setup::new(json!({"origins": ["https://localhost:2"], "sqlite": "a.db"}))
            .with(|setup| setup.settings.grant = grant)
    };
    let line = r#"grant = { origins = ["https://localhost:1", "https://localhost:2"], sqlite = "a.db" }"#;
    assert_error(&listing(&["https://localhost:1"], Some("a.db")).refusal().await, ErrorKind::Permission, &[line]);
    let error = listing(&["https://localhost:2"], Some("b.db")).refusal().await;
    assert_error(&error, ErrorKind::Permission, &["asks for the SQLite database a.db"]);
    assert!(listing(&["https://LOCALHOST:2/"], Some("./a.db")).configure().await.is_ok());
}

#[tokio::test]
async fn transport_failures_can_be_retried_and_name_their_cause() {
    let server = Server::start(|request| if request.path == "/drop" { Reply::HangUp } else { Reply::Silence }).await;
    // Bound and not listening, so that the port is ours and refuses.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let closed = format!("http://{}", socket.local_addr().unwrap());
    let setup = Setup::new(json!({"origins": [server.origin, closed]}));
    let mut puppet = setup.with(|setup| setup.network.request_timeout = Duration::from_secs(1)).open().await;
    for (url, cause) in [(closed, "refused"), (server.url("/drop"), "broke off"), (server.url("/"), "timed out")] {
        assert_error(&puppet.error(json!(["send", {"url": url}])).await, ErrorKind::Retry, &[cause, "127.0.0.1"]);
    }
}
