//! The `[network]` settings, and the host's own posts.

use std::sync::Arc;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::ServerConfig;
use serde_json::json;
use tailrace_model::{ErrorKind, Limits, Network};
use tailrace_sandbox::Sandbox;
use tempfile::NamedTempFile;
use tokio::io::{AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinHandle;
use tokio_rustls::TlsAcceptor;

use crate::puppet::{Setup, assert_error};
use crate::server::{Reply, Seen, Server, reply};

/// A reserved name. Only the test's proxy is ever asked for it.
const BEHIND_PROXY: &str = "warehouse.test";

/// A TLS server, and the file of the CA that signs for it.
async fn tls_server() -> (Server, NamedTempFile) {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority.distinguished_name.push(DnType::CommonName, "Test CA");
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
    let key = KeyPair::generate().unwrap();
    let names = CertificateParams::new(["127.0.0.1", BEHIND_PROXY].map(String::from)).unwrap();
    let chain = vec![names.signed_by(&key, &authority).unwrap().der().clone()];
    #[allow(deprecated)] // The provider that the host uses.
    let config = ServerConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()));
    let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let config = config.with_single_cert(chain, key.serialize_der().try_into().unwrap()).unwrap();
    let ca_file = NamedTempFile::new().unwrap();
    std::fs::write(&ca_file, authority.pem()).unwrap();
    (Server::ok_over(TlsAcceptor::from(Arc::new(config))).await, ca_file)
}

/// A proxy that opens one tunnel, always to `port`. Returns its address, and the request that it got.
async fn proxy_to(port: u16) -> (String, JoinHandle<Seen>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let asked = tokio::spawn(async move {
        let mut client = BufReader::new(listener.accept().await.unwrap().0);
        let asked = Seen::read(&mut client).await.unwrap();
        let mut server = TcpStream::connect(("127.0.0.1", port)).await.unwrap();
        client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await.unwrap();
        tokio::spawn(async move { tokio::io::copy_bidirectional(&mut client, &mut server).await });
        asked
    });
    (address, asked)
}

#[tokio::test]
async fn a_private_ca_is_trusted_only_through_ca_file() {
    let (server, ca_file) = tls_server().await;
    let get = json!(["send", {"url": server.origin}]);
    let error = Setup::reaching(&server.origin).open().await.error(get.clone()).await;
    assert_error(&error, ErrorKind::Config, &["certificate", "`ca_file`"]);
    let trusting = Setup::reaching(&server.origin).with(|setup| setup.network.ca_file = Some(ca_file.path().into()));
    assert_eq!(trusting.open().await.ok(get).await["body"], "ok");
}

#[tokio::test]
async fn requests_go_through_the_proxy_except_on_loopback() {
    let ((remote, ca_file), local) = (tls_server().await, Server::ok().await);
    let (proxy, asked) = proxy_to(remote.port).await;
    let origin = format!("https://{BEHIND_PROXY}");
    let mut setup = Setup::new(json!({"origins": [origin, local.origin]}));
    setup.network.proxy = Some(format!("http://me:pass@{proxy}").into());
    setup.network.ca_file = Some(ca_file.path().into());
    setup.open().await.ok(json!(["all", ["send", {"url": local.origin}], ["send", {"url": origin}]])).await;

    let asked = asked.await.unwrap();
    assert_eq!([asked.method, asked.path], ["CONNECT".to_owned(), format!("{BEHIND_PROXY}:443")]);
    assert_eq!(asked.headers["proxy-authorization"], "Basic bWU6cGFzcw==");
    for server in [local, remote] {
        assert!(!server.seen()[0].headers.contains_key("proxy-authorization"));
    }
}

#[tokio::test]
async fn a_proxy_that_refuses_is_named_without_its_password() {
    let proxy = Server::start(|_| reply(407, &[], "")).await;
    let origin = format!("https://{BEHIND_PROXY}");
    let url = proxy.origin.replace("://", "://me:hunter2hunter2@");
    let mut puppet = Setup::reaching(&origin).with(|setup| setup.network.proxy = Some(url.into())).open().await;
    let error = puppet.error(json!(["send", {"url": origin}])).await;
    assert_error(&error, ErrorKind::Retry, &["through the proxy", "`proxy`"]);
    assert!(!format!("{error:?}").contains("hunter2"));
}

#[test]
fn wrong_network_settings_are_refused_at_once() {
    let refusal = |network| Sandbox::new(None, Limits::default(), network).err().unwrap();
    let error = refusal(Network { proxy: Some("me:hunter2@localhost:3128".into()), ..Network::default() });
    assert_error(&error, ErrorKind::Config, &["`proxy`"]);
    assert!(!format!("{error:?}").contains("hunter2"));
    let empty = NamedTempFile::new().unwrap();
    for (path, cause) in [(empty.path().into(), "no PEM certificate"), (empty.path().join("x"), "can't be read")] {
        let error = refusal(Network { ca_file: Some(path), ..Network::default() });
        assert_error(&error, ErrorKind::Config, &["`ca_file`", cause]);
    }
}

#[tokio::test]
async fn the_host_posts_json_and_keeps_the_url_out_of_errors() {
    let server =
        Server::start(|request| if request.path == "/hook" { reply(202, &[], "") } else { Reply::HangUp }).await;
    let (sandbox, body) = (Sandbox::new(None, Limits::default(), Network::default()).unwrap(), json!({"a": 1}));
    assert_eq!(sandbox.post_json(&server.url("/hook").into(), &body).await, Ok(202));
    let seen = &server.seen()[0];
    assert_eq!([&seen.method, &seen.headers["content-type"], &seen.body], ["POST", "application/json", r#"{"a":1}"#]);

    for url in [server.url("/T0PSECRET"), "T0PSECRET".into(), server.url("/T0PSECRET").replace("http", "ftp")] {
        let error = format!("{:?}", sandbox.post_json(&url.into(), &body).await.unwrap_err());
        assert!(!error.contains("T0PSECRET") && !error.contains("127.0.0.1"), "{error}");
    }
}
