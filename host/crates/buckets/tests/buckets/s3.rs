//! Listing, reading and the connection test, against a real S3 server.

use std::{io, thread};

use tailrace_buckets::S3;
use tailrace_model::{ErrorKind, Network};

use crate::connection::{content, keys, open, runtime, with, wrapped};
use crate::minio::Folder;

#[test]
fn a_listing_pages_past_a_thousand_objects() {
    let (_runtime, folder) = (runtime(), Folder::new("paging"));
    let names: Vec<String> = (0..1050).map(|n| format!("{n:04}.csv")).collect();
    thread::scope(|scope| {
        for names in names.chunks(150) {
            scope.spawn(|| names.iter().for_each(|name| folder.put(name, b"x")));
        }
    });
    let expected: Vec<String> = names.iter().map(|name| folder.key(name)).collect();
    for deep in [false, true] {
        assert_eq!(keys(&folder.bucket().list(&folder.name, deep).unwrap()), expected);
    }
}

#[test]
fn a_listing_has_empty_files_but_no_folder_markers_and_goes_deep_only_if_asked() {
    let (_runtime, folder) = (runtime(), Folder::new("markers"));
    for name in ["", "empty", "hollow/", "sub/", "sub/file"] {
        folder.put(name, b"");
    }
    let bucket = folder.bucket();
    let shallow = bucket.list(&folder.name, false).unwrap();
    assert_eq!(keys(&shallow), [folder.key("empty")]);
    assert_eq!(content(&*bucket, &shallow[0]).unwrap(), b"");
    assert_eq!(keys(&bucket.list(&folder.name, true).unwrap()), [folder.key("empty"), folder.key("sub/file")]);
    assert_eq!(bucket.list(&folder.key("absent/"), true).unwrap(), []);
}

#[test]
fn awkward_keys_are_listed_and_read_as_they_were_written() {
    let (_runtime, folder) = (runtime(), Folder::new("awkward a+b%20=#é"));
    let mut names =
        ["a b", "a+b", "a%20b", "100%", "#1?x", "日本語é", "day=1/p", "<&>'\"", "[x]{y}*~", " padded ", "%2E%2E/x"];
    names.sort();
    names.iter().for_each(|name| folder.put(name, name.as_bytes()));
    let bucket = folder.bucket();
    let objects = bucket.list(&folder.name, true).unwrap();
    assert_eq!(keys(&objects), names.map(|name| folder.key(name)));
    for (object, name) in objects.iter().zip(names) {
        assert_eq!(content(&*bucket, object).unwrap(), name.as_bytes());
    }
}

#[test]
fn a_replaced_or_deleted_object_is_not_found() {
    let (_runtime, folder) = (runtime(), Folder::new("replaced"));
    folder.put("a", b"first");
    let bucket = folder.bucket();
    let listed = &bucket.list(&folder.name, false).unwrap()[0];
    folder.put("a", b"other");
    assert_eq!(content(&*bucket, listed).unwrap_err().kind(), io::ErrorKind::NotFound);

    let relisted = &bucket.list(&folder.name, false).unwrap()[0];
    assert_ne!(relisted.tag, listed.tag);
    assert_eq!(content(&*bucket, relisted).unwrap(), b"other");
    folder.delete("a");
    assert_eq!(content(&*bucket, relisted).unwrap_err().kind(), io::ErrorKind::NotFound);
}

#[test]
fn every_step_of_the_test_passes() {
    let (_runtime, folder) = (runtime(), Folder::new("check"));
    folder.put("a", b"text");
    for step in (S3.describe)().check_steps {
        folder.bucket().check(&step).unwrap();
    }
}

#[test]
fn a_wrong_setting_is_named_by_the_test_a_listing_and_a_read() {
    let (_runtime, folder) = (runtime(), Folder::new("wrong"));
    folder.put("a", b"text");
    let object = &folder.bucket().list(&folder.name, false).unwrap()[0];
    for (field, value, kind, cause, remedy) in [
        ("secret_access_key", "not-the-secret", ErrorKind::Credentials, "secret key is wrong", "`secret_access_key`"),
        ("access_key_id", "not-the-key-id", ErrorKind::Credentials, "key id is unknown", "`access_key_id`"),
        ("session_token", "not-the-token", ErrorKind::Credentials, "session token", "`session_token`"),
        ("bucket", "absent", ErrorKind::Config, "no such bucket", "`bucket`"),
        ("region", "eu-west-1", ErrorKind::Config, "another region", "region = \"us-east-1\""),
    ] {
        let bucket = open(S3, with(folder.settings(), field, value), Network::default()).unwrap();
        let read = wrapped(content(&*bucket, object).unwrap_err());
        for error in [bucket.check("credentials").unwrap_err(), bucket.list(&folder.name, true).unwrap_err(), read] {
            assert!(error.kind == kind && error.message.contains(cause) && error.remedy.contains(remedy), "{error:?}");
            assert!(!error.message.contains("not-the-") && !error.message.contains('\n'), "{error:?}");
        }
    }
}
