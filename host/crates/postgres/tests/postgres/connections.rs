//! Settings, TLS, logging in, and the connection test.

use std::io::{Read, Write};
use std::net::TcpListener;

use serde_json::{Value, json};
use tailrace_model::{Error, ErrorKind, Result};
use tailrace_postgres::POSTGRES;

use crate::server::{Db, PASSWORD, open, open_with};

fn connect(url: &str, config: Value) -> Result<String> {
    open_with(url, config)?.check("connect")
}

#[track_caller]
fn refused(url: &str, kind: ErrorKind) -> Error {
    let error = connect(url, json!({})).unwrap_err();
    assert!(error.kind == kind && !error.remedy.is_empty() && !format!("{error:?}").contains("s3cret"), "{error:?}");
    error
}

#[test]
fn the_connection_test_names_the_grant_that_shows_transactions() {
    let db = Db::new();
    let source = open(&db.reader_url);
    let found: Vec<_> = (POSTGRES.describe)().check_steps.iter().map(|step| source.check(step).unwrap()).collect();
    assert_eq!(source.address(), format!("{}/{}", db.address, db.name));
    assert!(found[1].starts_with("PostgreSQL ") && !found.concat().contains(PASSWORD));
    db.run(&found[2][found[2].find("GRANT").unwrap()..]);
    assert!(source.check("transactions").unwrap().starts_with("this role sees"));
}

#[test]
fn tls_follows_sslmode() {
    let db = Db::new();
    let ca = &db.run("SHOW ssl_ca_file")[0];
    let by_name = db.reader_url.replace("127.0.0.1", "localhost");
    for (url, options, uses_tls) in [
        (&db.reader_url, String::new(), true),
        (&db.reader_url, "sslmode=disable".into(), false),
        (&db.reader_url, "sslmode=prefer".into(), true),
        (&db.reader_url, "sslmode=require&channel_binding=require".into(), true),
        (&db.reader_url, format!("sslmode=verify-full&sslrootcert={ca}"), true),
        (&by_name, format!("sslrootcert={ca}&hostaddr=127.0.0.1&sslmode=verify-ca"), true),
    ] {
        assert_eq!(
            connect(&format!("{url}?{options}"), json!({})).unwrap().ends_with("with TLS"),
            uses_tls,
            "{options}"
        );
    }
    connect(&db.reader_url, json!({ "ca_file": ca })).unwrap();
    let own = &db.run("SHOW ssl_cert_file")[0];
    connect(&db.reader_url, json!({ "ca_file": own })).unwrap();

    refused(&format!("{}?sslmode=verify-full", db.reader_url), ErrorKind::Config);
    refused(&format!("{}?sslrootcert=system", db.reader_url), ErrorKind::Config);
    refused(&format!("{by_name}?hostaddr=127.0.0.1&sslmode=verify-full&sslrootcert={ca}"), ErrorKind::Config);
}

#[test]
fn only_a_local_server_goes_unverified_by_default() {
    let verifies = |url: &str| open(url).check("settings").unwrap().ends_with("the certificate and the host name");
    for url in ["postgres://db.invalid/app", "host=localhost,db.invalid", "host=localhost hostaddr=192.0.2.1"] {
        assert!(verifies(url), "{url}");
    }
    for url in ["postgres://localhost/app", "postgres://[::1]/app", "hostaddr=127.0.0.1", "host=/nowhere"] {
        assert!(!verifies(url), "{url}");
    }
}

#[test]
fn a_server_without_tls_is_refused_where_tls_is_required() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("postgres://app:s3cret@{}/app?sslmode=require", listener.local_addr().unwrap());
    let server = std::thread::spawn(move || {
        let mut socket = listener.accept().unwrap().0;
        socket.read_exact(&mut [0; 8]).unwrap();
        socket.write_all(b"N").unwrap();
    });
    assert!(refused(&url, ErrorKind::Config).message.contains("does not support TLS"));
    server.join().unwrap();
}

#[test]
fn key_value_strings_and_unix_sockets_work() {
    let db = Db::new();
    db.run(&format!(r"ALTER ROLE {} PASSWORD 'a ''b sslmode=x'", db.name));
    let [port, folder] = ["port", "unix_socket_directories"].map(|name| db.run(&format!("SHOW {name}")).concat());
    let rest = format!(r"port={port} user = {} password='a \'b sslmode=x' sslmode = 'require'", db.name);
    assert!(connect(&format!("host=127.0.0.1 {rest}"), json!({})).unwrap().ends_with("with TLS"));
    assert!(connect(&format!("{rest} host={folder}"), json!({})).unwrap().ends_with("without TLS"));
}

#[test]
fn failures_are_classified_and_never_show_the_password() {
    let db = Db::new();
    refused(&db.reader_url.replace(PASSWORD, "wrong-s3cret"), ErrorKind::Credentials);
    refused(&db.reader_url.replace(&format!(":{PASSWORD}"), ""), ErrorKind::Credentials);
    refused(&format!("{}_gone", db.reader_url), ErrorKind::Config);
    db.run(&format!("REVOKE CONNECT ON DATABASE {} FROM PUBLIC", db.name));
    refused(&db.reader_url, ErrorKind::Permission);

    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    refused(&format!("postgres://a:s3cret@{}/a?connect_timeout=1", silent.local_addr().unwrap()), ErrorKind::Retry);
}

#[test]
fn malformed_settings_are_refused_without_quoting_them() {
    for url in [
        "",
        "s3cret",
        "mysql://app:s3cret@127.0.0.1/app",
        "postgres://app:a@s3cret@127.0.0.1/app",
        "postgres://app:s3cret/app",
        "postgres://127.0.0.1/app?s3cret=1",
        "postgres://127.0.0.1/app?sslmode=s3cret",
        "postgres://127.0.0.1/app?sslmode=verify-ca",
        "postgres://127.0.0.1/app?sslrootcert=missing.pem",
        "postgres://127.0.0.1/app?sslcert=alone.pem",
        "host=127.0.0.1 password='s3cret",
        "host=127.0.0.1 password=a s3cret port=1",
    ] {
        let error = open_with(url, json!({})).err().unwrap();
        assert!(error.kind == ErrorKind::Config && !format!("{error:?}").contains("s3cret"), "{url}: {error:?}");
    }
}
