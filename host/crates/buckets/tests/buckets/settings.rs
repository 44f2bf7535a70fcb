//! Settings that are refused when a connection is opened, the network rules, and what an error may show.

use serde_json::{Value, json};
use tailrace_buckets::{GCS, S3};
use tailrace_model::{ErrorKind, Network, SecretKind};

use crate::connection::{open, runtime, with};
use crate::google;
use crate::loopback::{Server, error_document, respond};

fn s3(server: &Server) -> Value {
    json!({
        "bucket": "lake",
        "region": "us-east-1",
        "endpoint": server.url,
        "access_key_id": "the-key-id",
        "secret_access_key": "the-secret\n",
        "session_token": "the-token",
    })
}

#[test]
fn secrets_are_properties_of_the_schema() {
    for (native, count, kind) in [(S3, 3, SecretKind::Text), (GCS, 1, SecretKind::ServiceAccount)] {
        let description = (native.describe)();
        assert_eq!(description.config_schema["additionalProperties"], false);
        assert_eq!(description.secrets.len(), count);
        for secret in description.secrets {
            assert!(secret.kind == kind && description.config_schema["properties"][&secret.name].is_object());
        }
    }
}

#[test]
fn a_malformed_setting_is_refused_on_opening() {
    let server = Server::always(200, "", "");
    for (field, value, complaint) in [
        ("bucket", "s3://lake/events", "not the name of a bucket"),
        ("bucket", "..", "not the name of a bucket"),
        ("region", "a/b", "not the name of a region"),
        ("endpoint", "http://storage.invalid", "only on loopback"),
        ("endpoint", "127.0.0.1", "not a server's URL"),
        ("endpoint", &server.url.replace("//", "//me:hunter2@"), "user name or password"),
        ("access_key_id", "", "is empty"),
        ("session_token", "hunter2\nmore", "more than one line"),
    ] {
        let error = open(S3, with(s3(&server), field, value), Network::default()).err().unwrap();
        assert!(error.message.contains(complaint) && !error.message.contains("hunter2"), "{error:?}");
    }
    assert!(server.heads().is_empty());
}

#[test]
fn the_network_rules_apply() {
    let (_runtime, proxy) = (runtime(), Server::always(502, "", ""));
    let server = Server::always(200, "", &google::listing(&[], 0));
    let network = Network { ca_file: Some("absent.pem".into()), ..Network::default() };
    assert!(open(S3, s3(&server), network).err().unwrap().message.contains("`ca_file`"));

    let network = Network { proxy: Some(proxy.url.as_str().into()), ..Network::default() };
    open(S3, s3(&server), network).unwrap().list("", true).unwrap();
    assert!(proxy.heads().is_empty(), "loopback bypasses the proxy");
}

#[test]
fn a_server_that_repeats_the_request_gives_no_secret_away() {
    let _runtime = runtime();
    let server = Server::start(|_, head, stream| {
        respond(stream, 400, "", error_document("Odd", &head.0.replace('&', "&amp;")).as_bytes());
    });
    for (native, settings) in [(S3, s3(&server)), (GCS, google::settings(&server))] {
        let error = open(native, settings, Network::default()).unwrap().list("", true).unwrap_err();
        let head = server.heads().pop().unwrap();
        let authorization = head.header("authorization").unwrap();
        assert!(error.kind == ErrorKind::Config && error.message.contains("[secret]"), "{error:?}");
        for hidden in ["the-key-id", "the-token", "\n", &authorization[authorization.len() - 20..]] {
            assert!(!error.message.contains(hidden), "{error:?}");
        }
    }
}
