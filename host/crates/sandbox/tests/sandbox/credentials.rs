//! The schemes by which the host authenticates a guest's requests.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use ring::signature::{KeyPair, RSA_PKCS1_2048_8192_SHA256, RsaKeyPair, UnparsedPublicKey};
use serde_json::{Value, json};
use tailrace_model::ErrorKind;

use crate::keys::{PEM, key};
use crate::puppet::{Puppet, Rows, Setup, assert_error};
use crate::server::{Reply, Seen, Server, reply};

pub const TOKEN_PATH: &str = "/oauth/token";

/// Issues `access-token-1`, `access-token-2` and so on, and leaves other requests to `api`.
pub async fn issuer(seconds: u64, api: impl Fn(&Seen) -> Reply + Send + Sync + 'static) -> Server {
    let issued = AtomicUsize::new(1);
    let token =
        move || json!({"access_token": format!("access-token-{}", issued.fetch_add(1, SeqCst)), "expires_in": seconds});
    Server::start(move |request| if request.path == TOKEN_PATH { reply(200, &[], token()) } else { api(request) }).await
}

pub fn with_jwt(server: &Server) -> Setup {
    Setup::with_credential(&server.origin, "jwt", &key(&server.origin).to_string())
}

fn request(server: &Server) -> Value {
    json!({"url": server.url("/api"), "credential": "jwt"})
}

fn bearers(server: &Server) -> Vec<String> {
    server
        .seen()
        .iter()
        .filter_map(|seen| Some(seen.headers.get("authorization")?.replace("Bearer access-token-", "")))
        .collect()
}

#[tokio::test]
async fn fixed_schemes_send_their_header_only_when_named() {
    let schemes = [
        ("bearer", "authorization", "Bearer s3cret"),
        ("basic", "authorization", "Basic dXNlcjpzM2NyZXQ="),
        ("X-Api-Key", "x-api-key", "s3cret"),
    ];
    for (scheme, header, value) in schemes {
        let server = Server::start(|_| reply(401, &[], "")).await;
        let mut puppet = Setup::with_credential(&server.origin, scheme, "s3cret\r\n").open().await;
        let (named, bare) = (json!({"url": server.origin, "credential": scheme}), json!({"url": server.origin}));
        puppet.ok(json!(["all", ["authenticate", scheme], ["send", named], ["send", bare]])).await;
        let sent: Vec<_> = server.seen().iter().map(|seen| seen.headers.get(header).cloned()).collect();
        assert_eq!(sent, [Some(value.to_owned()), None]);
    }
}

#[tokio::test]
async fn a_credential_goes_only_to_its_own_origins() {
    let (home, other) = (Server::ok().await, Server::ok().await);
    let granting = |origins: Value| {
        Setup::with_credential(&home.origin, "bearer", "s3cret")
            .with(|setup| setup.settings.config["origins"] = origins)
    };
    let mut puppet = granting(json!([home.origin, other.origin])).open().await;
    let error = puppet.error(json!(["send", {"url": other.origin, "credential": "bearer"}])).await;
    assert_error(&error, ErrorKind::Permission, &["not bound"]);
    assert!(other.seen().is_empty());
    assert_error(&granting(json!([other.origin])).refusal().await, ErrorKind::Permission, &["not granted"]);
}

#[tokio::test]
async fn a_credential_that_cannot_be_made_is_refused_when_configured() {
    let origin = Server::ok().await.origin;
    let unset = Setup::with_credential(&origin, "bearer", "").with(|setup| setup.settings.secrets.clear());
    assert_error(&unset.refusal().await, ErrorKind::Credentials, &["`api_key`", "not set"]);
    let two_lines = Setup::with_credential(&origin, "bearer", "a\nb");
    assert_error(&two_lines.refusal().await, ErrorKind::Credentials, &["`api_key`", "line breaks"]);
    assert_error(&Setup::with_credential(&origin, "Host", "a").refusal().await, ErrorKind::Config, &["Host"]);
}

#[tokio::test]
async fn the_assertion_is_a_signed_jwt() {
    let server = issuer(3600, |_| Reply::HangUp).await;
    with_jwt(&server).open().await.ok(json!(["authenticate", "jwt"])).await;
    let form: BTreeMap<_, _> = url::form_urlencoded::parse(server.seen()[0].body.as_bytes()).into_owned().collect();
    assert_eq!(form["grant_type"], "urn:ietf:params:oauth:grant-type:jwt-bearer");

    let (signed, signature) = form["assertion"].rsplit_once('.').unwrap();
    let der = STANDARD.decode(PEM.lines().filter(|line| !line.starts_with('-')).collect::<String>()).unwrap();
    let pair = RsaKeyPair::from_pkcs8(&der).unwrap();
    let public = UnparsedPublicKey::new(&RSA_PKCS1_2048_8192_SHA256, pair.public_key());
    public.verify(signed.as_bytes(), &URL_SAFE_NO_PAD.decode(signature).unwrap()).unwrap();

    let decode = |part| serde_json::from_slice(&URL_SAFE_NO_PAD.decode(part).unwrap()).unwrap();
    let parts: Vec<Value> = signed.split('.').map(decode).collect();
    assert_eq!(parts[0], json!({"alg": "RS256", "typ": "JWT", "kid": "key-id"}));
    let now = parts[1]["iat"].as_i64().unwrap();
    let claims = json!({"iss": "robot@example.com", "aud": "audience", "scope": "a b", "iat": now, "exp": now + 3600});
    assert_eq!(parts[1], claims);
}

#[tokio::test]
async fn one_token_serves_parallel_requests_and_every_instance() {
    let server = issuer(3600, |_| reply(200, &[], "")).await;
    let connection = with_jwt(&server).configure().await.unwrap();
    for _ in 0..2 {
        Puppet::open(&connection).await.ok(json!(["all", ["repeat", 3, ["start", request(&server)]], ["wait"]])).await;
    }
    assert_eq!(bearers(&server), ["1"; 6]);
}

#[tokio::test]
async fn a_short_lived_token_is_renewed_before_it_expires() {
    let server = issuer(2, |_| reply(200, &[], "")).await;
    let send = json!(["send", request(&server)]);
    with_jwt(&server).open().await.ok(json!(["all", send, ["sleep", 1100], send])).await;
    assert_eq!(bearers(&server), ["1", "2"]);
}

#[tokio::test]
async fn a_refused_token_is_renewed_and_the_body_sent_again() {
    let server =
        issuer(3600, |seen| reply(if seen.headers["authorization"].ends_with('1') { 401 } else { 200 }, &[], "")).await;
    let upload = json!({"method": "PUT", "url": server.url("/api"), "credential": "jwt", "body": ["<", [0, 0, 4]]});
    let got =
        with_jwt(&server).open().await.stage(Rows::of(["rows"]), json!(["all", ["next"], ["send", upload]])).await;
    assert_eq!(got.unwrap()[1]["status"], 200);
    assert_eq!(bearers(&server), ["1", "2"]);
    assert!(server.seen().iter().all(|seen| seen.path == TOKEN_PATH || seen.body == "<rows"));
}

#[tokio::test]
async fn a_second_refusal_goes_to_the_guest() {
    let server = issuer(3600, |_| reply(401, &[], "")).await;
    assert_eq!(with_jwt(&server).open().await.ok(json!(["send", request(&server)])).await["status"], 401);
    assert_eq!(bearers(&server), ["1", "2"]);
}

#[tokio::test]
async fn token_endpoint_failures_are_classified() {
    let refused = |description: &str| json!({"error": "invalid_grant", "error_description": description});
    let cases: [(u16, Value, ErrorKind, &[&str]); 6] = [
        (
            400,
            refused("Invalid JWT Signature."),
            ErrorKind::Credentials,
            &["Authentication failed: ", "Signature", "enabled", "new JSON key"],
        ),
        (400, refused("Token must be in a reasonable timeframe."), ErrorKind::Credentials, &["clock skew"]),
        (200, json!({}), ErrorKind::Credentials, &["no access token"]),
        (400, json!({"error": "temporarily_unavailable"}), ErrorKind::Retry, &["temporarily_unavailable"]),
        (429, json!("slow down"), ErrorKind::Retry, &["429"]),
        (503, json!(null), ErrorKind::Retry, &["503"]),
    ];
    for (status, body, kind, parts) in cases {
        let server = Server::start(move |_| reply(status, &[("retry-after", "7")], &body)).await;
        let error = with_jwt(&server).open().await.error(json!(["send", request(&server)])).await;
        assert_error(&error, kind, parts);
        assert_eq!(error.retry_after.map(|wait| wait.as_secs()), (kind == ErrorKind::Retry).then_some(7));
        assert_eq!(server.paths(), [TOKEN_PATH]);
    }
}

#[tokio::test]
async fn the_token_endpoint_is_closed_to_the_guest_in_any_spelling() {
    let server = Server::ok().await;
    let mut puppet = with_jwt(&server).open().await;
    let spellings = "/oauth/token /oauth/token/?a=b //OAuth/./Token /oauth/%74oken /oauth%252Ftoken \
        /a/..%2Foauth/token /oauth;a/token;b /oauth\\token /oauth/token/more";
    for path in spellings.split_whitespace() {
        let error = puppet.error(json!(["send", {"method": "POST", "url": server.url(path)}])).await;
        assert_error(&error, ErrorKind::Permission, &["token endpoint"]);
    }
    puppet.ok(json!(["send", {"url": server.url("/tables/oauth/token")}])).await;
    assert_eq!(server.paths(), ["/tables/oauth/token"]);
}
