//! Google Cloud Storage against a mock, with the replies that a real server can't be made to give.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tailrace_buckets::GCS;
use tailrace_model::{Bucket, ErrorKind, Network, Object, Result};

use crate::connection::{content, keys, open, runtime, with, wrapped};
use crate::google::{key, listing, mock, new_private_key, settings};
use crate::loopback::{Server, error_document, respond};

fn bucket(server: &Server) -> Arc<dyn Bucket> {
    open(GCS, settings(server), Network::default()).unwrap()
}

fn with_key(server: &Server, key: &str) -> Result<Arc<dyn Bucket>> {
    open(GCS, with(settings(server), "service_account", key), Network::default())
}

#[test]
fn objects_are_listed_by_page_and_read_as_stored() {
    let (_runtime, server) = (runtime(), mock(&["e/", "e/a b+%#é=", "e/b/", "e/b/c", "e/d", "other"]));
    let bucket = bucket(&server);
    assert!(server.heads().is_empty());
    let objects = bucket.list("e/", true).unwrap();
    assert_eq!(keys(&objects), ["e/a b+%#é=", "e/b/c", "e/d"]);
    assert_eq!(objects[0].modified.to_string(), "2026-01-02T03:04:05.678Z");
    for object in &objects {
        assert_eq!(content(&*bucket, object).unwrap(), object.key.as_bytes());
    }
    let heads = server.heads();
    assert_eq!(heads[1].target(), "/lake?list-type=2&prefix=e%2F&continuation-token=2");
    assert_eq!([2, 3].map(|n| heads[n].header("accept-encoding").unwrap()), ["identity", "gzip"]);
}

#[test]
fn an_object_with_no_tag_is_known_by_its_size_and_time() {
    let headers = "etag: \"v2\"\r\nlast-modified: Fri, 02 Jan 2026 03:04:05 GMT\r\n";
    let (_runtime, server) = (runtime(), Server::always(200, headers, "a"));
    let tagged = bucket(&mock(&["a"])).list("", true).unwrap().remove(0);
    let untagged = Object { tag: None, ..tagged.clone() };
    assert_eq!(content(&*bucket(&server), &untagged).unwrap(), b"a");
    // This server ignores `If-Match`.
    for object in [tagged, Object { size: 2, ..untagged.clone() }, Object { modified: Default::default(), ..untagged }]
    {
        assert_eq!(content(&*bucket(&server), &object).unwrap_err().kind(), io::ErrorKind::NotFound);
    }
}

#[test]
fn a_key_that_cannot_be_read_is_named() {
    let _runtime = runtime();
    for (keys, shown) in [(&["a//b"], "a//b"), (&["/a"], "/a"), (&["a/../b"], "a/../b"), (&["a\tb"], "a\\tb")] {
        let bucket = bucket(&mock(keys));
        let error = bucket.list("", true).unwrap_err();
        assert_eq!(error.message, format!("gs://lake/: the key \"{shown}\" can't be read"));
        bucket.check("list").unwrap();
    }
}

#[test]
fn a_reply_that_is_not_a_whole_listing_is_refused() {
    let _runtime = runtime();
    let cut_short = "<ListBucketResult><IsTruncated>true</IsTruncated></ListBucketResult>";
    for reply in ["<html><body>Sign in</body></html>", "", cut_short, &listing(&["a", "b", "c"], 0)] {
        let error = bucket(&Server::always(200, "", reply)).list("", true).unwrap_err();
        assert!(error.kind == ErrorKind::Config && error.message.contains("can't be used"), "{error:?}");
    }
}

#[test]
fn a_pasted_key_works() {
    let (_runtime, server) = (runtime(), mock(&[]));
    let text = serde_json::to_string_pretty(&key(&server)).unwrap();
    for pasted in [text.replace("\\n", "\\\\n"), text.replace("\\n", "\n").replace('\n', "\r\n")] {
        with_key(&server, &pasted).unwrap().check("credentials").unwrap();
    }
}

#[test]
fn a_faulty_key_says_what_is_wrong() {
    let (_runtime, server) = (runtime(), mock(&[]));
    let partial = with(with(key(&server), "private_key", ""), "client_email", "");
    let error = with_key(&server, &partial.to_string()).err().unwrap();
    assert!(error.message.contains("`private_key`, `client_email`"), "{error:?}");

    let revoked = with(key(&server), "private_key", &new_private_key());
    let error = with_key(&server, &revoked.to_string()).unwrap().check("credentials").unwrap_err();
    assert_eq!(error.kind, ErrorKind::Credentials);
}

#[test]
fn a_key_can_neither_redirect_requests_nor_turn_authentication_off() {
    let (_runtime, server, other) = (runtime(), mock(&["a"]), mock(&[]));
    let mut key = with(key(&other), "gcs_base_url", &other.url);
    key["disable_oauth"] = Value::Bool(true);
    assert_eq!(keys(&with_key(&server, &key.to_string()).unwrap().list("", true).unwrap()), ["a"]);
    assert!(other.heads().is_empty());
}

#[test]
fn a_redirect_is_not_followed() {
    let (_runtime, other) = (runtime(), mock(&[]));
    let server = Server::always(302, &format!("location: {}/lake\r\n", other.url), "");
    assert_eq!(bucket(&server).list("", true).unwrap_err().kind, ErrorKind::Config);
    assert!(other.heads().is_empty());
}

#[test]
fn a_missing_permission_fails_its_own_step() {
    let (_runtime, denied) = (runtime(), error_document("AccessDenied", "Access denied."));
    let unlistable = bucket(&Server::always(403, "", &denied));
    unlistable.check("credentials").unwrap();
    let error = unlistable.check("list").unwrap_err();
    assert!(error.kind == ErrorKind::Permission && error.remedy.contains("storage.objects.list"), "{error:?}");

    let unreadable = bucket(&Server::start(move |_, head, stream| match head.target().contains('?') {
        true => respond(stream, 200, "", listing(&["a"], 0).as_bytes()),
        false => respond(stream, 403, "", denied.as_bytes()),
    }));
    let read = wrapped(content(&*unreadable, &unreadable.list("", true).unwrap()[0]).unwrap_err());
    for error in [unreadable.check("read").unwrap_err(), read] {
        assert!(error.kind == ErrorKind::Permission && error.remedy.contains("storage.objects.get"), "{error:?}");
    }
}

#[test]
fn a_long_wait_is_left_to_the_host() {
    let (_runtime, server) = (runtime(), Server::always(429, "retry-after: 90\r\n", ""));
    let error = bucket(&server).list("", true).unwrap_err();
    assert_eq!((error.kind, error.retry_after), (ErrorKind::Retry, Some(Duration::from_secs(90))));
    assert_eq!(server.heads().len(), 1);
}
