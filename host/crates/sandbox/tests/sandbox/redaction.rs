//! Secrets stay out of the guest, errors and logs, even when a server repeats them.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use serde_json::json;
use tailrace_model::ErrorKind;

use crate::credentials::{issuer, with_jwt};
use crate::keys::PEM;
use crate::puppet::{Setup, assert_error};
use crate::server::{Reply, Seen, Server, reply};

const SECRET: &str = "pl@nted/\"s3cret\" ~?>+=word";

fn echo(request: &Seen) -> Reply {
    let sent = &request.headers["authorization"];
    reply(200, &[("x-echo", sent)], sent)
}

#[tokio::test]
async fn an_echoed_credential_is_blanked_in_headers_and_body() {
    let server = issuer(3600, echo).await;
    let fixed = |scheme| Setup::with_credential(&server.origin, scheme, SECRET);
    let cases = [
        ("bearer", fixed("bearer"), "Bearer"),
        ("basic", fixed("basic"), "Basic"),
        ("jwt", with_jwt(&server), "Bearer"),
    ];
    for (scheme, setup, word) in cases {
        let response = setup.open().await.ok(json!(["send", {"url": server.origin, "credential": scheme}])).await;
        let blanked = json!(format!("{word} [secret]"));
        assert_eq!([&response["body"], &response["headers"]["x-echo"]], [&blanked; 2]);
    }
}

#[tokio::test]
async fn encoded_forms_are_blanked() {
    let percent: String = url::form_urlencoded::byte_serialize(SECRET.as_bytes()).collect();
    let mut forms = vec![
        json!(SECRET).to_string(),
        json!(SECRET).to_string().replace('/', "\\/"),
        "pl%40nted%2F%22s3cret%22%20~%3F%3E%2B%3Dword".into(),
        "pl%40nted/%22s3cret%22%20~%3f%3e%2b%3dword".into(),
        percent,
    ];
    for before in ["", "a", "ab"] {
        forms.extend([STANDARD, URL_SAFE_NO_PAD].map(|base64| base64.encode(format!("{before}{SECRET}!"))));
    }
    let (count, body) = (forms.len(), forms.join("\n"));
    let server = Server::start(move |_| reply(200, &[], &body)).await;
    let mut puppet = Setup::with_credential(&server.origin, "bearer", SECRET).open().await;
    let response = puppet.ok(json!(["send", {"url": server.origin}])).await;
    let lines: Vec<&str> = response["body"].as_str().unwrap().lines().collect();
    assert!(
        lines.len() == count && lines.iter().all(|line| line.contains("[secret]") && line.len() < 18),
        "{lines:#?}"
    );
}

#[tokio::test]
async fn a_short_secret_is_left_alone() {
    let server = Server::start(|_| reply(200, &[], "next token")).await;
    let mut puppet = Setup::with_credential(&server.origin, "bearer", "token").open().await;
    assert_eq!(puppet.ok(json!(["send", {"url": server.origin}])).await["body"], "next token");
}

#[tokio::test]
async fn a_token_that_was_replaced_stays_blanked() {
    let server = issuer(3600, |_| reply(401, &[], "access-token-1 access-token-2")).await;
    let response =
        with_jwt(&server).open().await.ok(json!(["send", {"url": server.origin, "credential": "jwt"}])).await;
    assert_eq!(response["body"], "[secret] [secret]");
}

#[tokio::test]
async fn a_token_endpoint_that_repeats_the_assertion_reveals_no_signature() {
    let server = Server::start(|seen| reply(400, &[], json!({"error": "bad", "error_description": seen.body}))).await;
    let seen_by_guest = with_jwt(&server).open().await.ok(json!(["try", ["authenticate", "jwt"]])).await.to_string();
    let signature = server.seen()[0].body.rsplit('.').next().unwrap().to_owned();
    assert!(seen_by_guest.contains("[secret]") && !seen_by_guest.contains(&signature), "{seen_by_guest}");
}

#[tokio::test]
async fn errors_panics_and_logs_are_blanked() {
    let mut setup = with_jwt(&Server::ok().await);
    setup.settings.secrets.insert("api_key".into(), SECRET.into());
    let mut puppet = setup.open().await;
    let text = format!("{SECRET} {}", PEM.lines().nth(5).unwrap());
    let error = puppet.error(json!(["all", ["log", text], ["print", text], ["fail", text, text]])).await;
    let found = puppet.destination.check(&text).await.unwrap();
    let log = puppet.log();
    assert_eq!([&error.message, &error.remedy, &found, &log[0].1, &log[1].1], ["[secret] [secret]"; 5]);
    assert!(puppet.error(json!(["panic", text])).await.message.ends_with(": [secret] [secret]"));
}

#[tokio::test]
async fn a_compressed_reply_is_withheld_since_it_could_hide_a_secret() {
    let server = Server::start(|_| reply(200, &[("content-encoding", "gzip")], "opaque")).await;
    let mut puppet = Setup::with_credential(&server.origin, "bearer", SECRET).open().await;
    assert_error(&puppet.error(json!(["send", {"url": server.origin}])).await, ErrorKind::Config, &["compressed"]);
    assert_eq!(server.seen()[0].headers["accept-encoding"], "identity");
}
