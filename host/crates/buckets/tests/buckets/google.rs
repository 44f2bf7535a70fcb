//! A service-account key, and a mock of the XML API that admits only tokens signed with it.

use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use percent_encoding::percent_decode_str;
use quick_xml::escape::escape;
use ring::signature::{RSA_PKCS1_2048_8192_SHA256, UnparsedPublicKey};
use serde_json::{Value, json};
use url::Url;

use crate::loopback::{Head, Server, error_document, respond};

const EMAIL: &str = "reader@project.iam.gserviceaccount.com";
const PAGE: usize = 2;

static PRIVATE_KEY: LazyLock<String> = LazyLock::new(new_private_key);
static PUBLIC_KEY: LazyLock<Vec<u8>> = LazyLock::new(|| openssl("rsa -RSAPublicKey_out -outform DER", &PRIVATE_KEY));

fn openssl(arguments: &str, input: &str) -> Vec<u8> {
    let mut command = Command::new("openssl");
    command.args(arguments.split(' ')).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

pub fn new_private_key() -> String {
    String::from_utf8(openssl("genpkey -algorithm RSA -pkeyopt rsa_keygen_bits:2048", "")).unwrap()
}

pub fn key(server: &Server) -> Value {
    json!({
        "project_id": "project",
        "private_key_id": "key-1",
        "private_key": *PRIVATE_KEY,
        "client_email": EMAIL,
        "token_uri": format!("{}/token", server.url),
    })
}

pub fn settings(server: &Server) -> Value {
    json!({"bucket": "lake", "endpoint": server.url, "service_account": key(server).to_string()})
}

/// The bucket `lake`, in which each object holds its own key.
pub fn mock(keys: &'static [&str]) -> Server {
    Server::start(move |_, head, stream| {
        let (status, headers, body) = match is_signed(head) {
            Some(true) => answer(keys, head),
            _ => (401, "", error_document("AuthenticationRequired", "Authentication required.")),
        };
        respond(stream, status, headers, body.as_bytes());
    })
}

fn is_signed(head: &Head) -> Option<bool> {
    let (signed, signature) = head.header("authorization")?.strip_prefix("Bearer ")?.rsplit_once('.')?;
    let key = UnparsedPublicKey::new(&RSA_PKCS1_2048_8192_SHA256, &*PUBLIC_KEY);
    key.verify(signed.as_bytes(), &URL_SAFE_NO_PAD.decode(signature).ok()?).ok()?;
    let part = |text| serde_json::from_slice::<Value>(&URL_SAFE_NO_PAD.decode(text).ok()?).ok();
    let (header, claims) = signed.split_once('.')?;
    let (header, claims) = (part(header)?, part(claims)?);
    Some(
        header == json!({"alg": "RS256", "typ": "JWT", "kid": "key-1"})
            && [&claims["iss"], &claims["sub"]] == [EMAIL; 2]
            && claims["scope"] == "https://www.googleapis.com/auth/devstorage.read_only"
            && claims["exp"].as_i64()? - claims["iat"].as_i64()? == 3600,
    )
}

fn answer(keys: &[&str], head: &Head) -> (u16, &'static str, String) {
    const OBJECT: &str = "etag: \"v1\"\r\nlast-modified: Fri, 02 Jan 2026 03:04:05 GMT\r\nx-goog-meta-by: Zoë\r\n";
    let url = Url::parse(&format!("http://mock{}", head.target())).unwrap();
    let path = percent_decode_str(url.path()).decode_utf8().unwrap();
    let query = |name: &str| url.query_pairs().find(|(key, _)| key == name).unwrap_or_default().1;
    match path.strip_prefix("/lake/") {
        Some(key) if !keys.contains(&key) => (404, "", error_document("NoSuchKey", "")),
        Some(_) if head.header("if-match") != Some("\"v1\"") => (412, "", error_document("PreconditionFailed", "")),
        Some(key) => (200, OBJECT, key.into()),
        None if path == "/lake" && query("list-type") == "2" => {
            let keys: Vec<&str> = keys.iter().copied().filter(|key| key.starts_with(&*query("prefix"))).collect();
            (200, "", listing(&keys, query("continuation-token").parse().unwrap_or(0)))
        }
        None => (404, "", error_document("NoSuchBucket", "The specified bucket does not exist.")),
    }
}

pub fn listing(keys: &[&str], start: usize) -> String {
    let mut xml = String::from("<ListBucketResult xmlns='http://doc.s3.amazonaws.com/2006-03-01'>");
    if start + PAGE < keys.len() {
        xml += &format!("<NextContinuationToken>{}</NextContinuationToken>", start + PAGE);
    }
    xml += &format!("<IsTruncated>{}</IsTruncated>", start + PAGE < keys.len());
    for key in keys.iter().skip(start).take(PAGE) {
        xml += &format!("<Contents><Key>{}</Key><Size>{}</Size>", escape(*key), key.len());
        xml += "<LastModified>2026-01-02T03:04:05.678Z</LastModified><ETag>\"v1\"</ETag></Contents>";
    }
    xml + "</ListBucketResult>"
}
