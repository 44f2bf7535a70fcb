//! Service-account keys, in the forms that people paste them.

use std::process::Command;
use std::sync::LazyLock;

use serde_json::{Value, json};
use tailrace_model::ErrorKind;

use crate::puppet::{Setup, assert_error};

/// Configuring sends nothing, so nothing listens here.
const ORIGIN: &str = "http://127.0.0.1:1";

pub static PEM: LazyLock<String> = LazyLock::new(|| {
    let made =
        Command::new("openssl").args(["genpkey", "-algorithm", "RSA", "-pkeyopt", "rsa_keygen_bits:2048"]).output();
    String::from_utf8(made.expect("the openssl program is installed").stdout).unwrap()
});

pub fn key(origin: &str) -> Value {
    json!({
        "type": "service_account",
        "project_id": "project",
        "private_key_id": "key-id",
        "private_key": *PEM,
        "client_email": "robot@example.com",
        "token_uri": format!("{origin}/oauth/token"),
    })
}

fn with_key(text: &str) -> Setup {
    Setup::with_credential(ORIGIN, "jwt", text)
}

fn changed(field: &str, value: &str) -> String {
    let mut key = key(ORIGIN);
    key[field] = value.into();
    key.to_string()
}

#[tokio::test]
async fn the_guest_sees_only_the_public_parts_of_secrets() {
    let mut setup = with_key(&key(ORIGIN).to_string());
    setup.settings.secrets.insert("api_key".into(), "very secret".into());
    let config = setup.open().await.ok(json!(["config"])).await;
    assert_eq!(config["api_key"], true);
    let token_uri = format!("{ORIGIN}/oauth/token");
    let public = json!({"project_id": "project", "client_email": "robot@example.com", "token_uri": token_uri});
    assert_eq!(config["service_account"], public);
}

#[tokio::test]
async fn pasted_keys_work() {
    let pretty = format!("{:#}", key(ORIGIN));
    let forms = [
        ("a byte-order mark and CRLF", format!("\u{feff}{}\r\n", pretty.replace('\n', "\r\n"))),
        ("raw newlines", pretty.replace("\\n", "\n")),
        ("raw CRLF", pretty.replace("\\n", "\r\n")),
        ("newlines escaped twice", pretty.replace("\\n", "\\\\n")),
        ("every newline escaped", pretty.replace('\n', "\\n")),
        ("spaces for newlines", pretty.replace("\\n", " ")),
        ("a JSON string", json!(pretty).to_string()),
        ("single quotes", format!("'{pretty}'")),
    ];
    for (form, text) in forms {
        assert_eq!(with_key(&text).configure().await.err(), None, "{form}");
    }
}

#[tokio::test]
async fn every_missing_field_is_named() {
    let all = ["missing fields", "project_id", "private_key", "client_email", "token_uri"];
    assert_error(&with_key("{}").refusal().await, ErrorKind::Credentials, &all);
    let error = with_key(&changed("client_email", "")).refusal().await;
    assert!(error.message.ends_with("missing fields: `client_email`"), "{error}");
}

#[tokio::test]
async fn a_broken_key_is_explained_and_never_quoted() {
    let (whole, line) = (key(ORIGIN).to_string(), PEM.lines().nth(3).unwrap());
    let cases = [
        (whole[..whole.len() / 2].to_owned(), "not valid"),
        (PEM.clone(), "not valid"),
        (json!([*PEM]).to_string(), "not an object"),
        (changed("private_key", &PEM.replace(line, "")), "Authentication failed"),
        (changed("token_uri", line), "`token_uri`"),
    ];
    for (text, message) in cases {
        let error = with_key(&text).refusal().await;
        assert_error(&error, ErrorKind::Credentials, &[message]);
        assert!(!PEM.lines().any(|line| format!("{error:?}").contains(line)), "{error:?}");
    }
}

#[tokio::test]
async fn a_token_uri_must_be_googles_or_on_an_origin_of_the_credential() {
    assert!(with_key(&changed("token_uri", "https://oauth2.googleapis.com/token")).configure().await.is_ok());
    let mut setup = with_key(&changed("token_uri", "http://127.0.0.1:2/token"));
    setup.settings.config["origins"] = json!([ORIGIN, "http://127.0.0.1:2"]);
    assert_error(&setup.refusal().await, ErrorKind::Credentials, &["`token_uri`"]);
}
