//! A test's own folder on the S3 server that `tests/standins/s3` starts.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::Arc;

use object_store::aws::{AwsAuthorizer, AwsCredential};
use object_store::client::HttpRequestBody;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use tailrace_buckets::S3;
use tailrace_model::{Bucket, Network};
use url::Url;

use crate::connection::open;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub struct Folder {
    /// It ends in a slash.
    pub name: String,
    /// The server's host and port.
    pub address: String,
    credential: AwsCredential,
}

impl Folder {
    pub fn new(test: &str) -> Self {
        let url = std::env::var("TAILRACE_TEST_S3").expect("TAILRACE_TEST_S3 is not set: use tests/run");
        let url = Url::parse(&url).unwrap();
        let (key_id, secret_key) = (url.username().into(), url.password().unwrap().into());
        Self {
            name: format!("{test}-{}/", jiff::Timestamp::now().as_nanosecond()),
            address: format!("{}:{}", url.host().unwrap(), url.port().unwrap()),
            credential: AwsCredential { key_id, secret_key, token: None },
        }
    }

    pub fn settings(&self) -> Value {
        json!({
            "bucket": "test",
            "region": "us-east-1",
            "endpoint": format!("http://{}", self.address),
            "access_key_id": self.credential.key_id,
            "secret_access_key": self.credential.secret_key,
        })
    }

    pub fn bucket(&self) -> Arc<dyn Bucket> {
        open(S3, self.settings(), Network::default()).unwrap()
    }

    pub fn key(&self, name: &str) -> String {
        format!("{}{name}", self.name)
    }

    pub fn put(&self, name: &str, content: &[u8]) {
        self.send("PUT", name, content);
    }

    pub fn delete(&self, name: &str) {
        self.send("DELETE", name, b"");
    }

    /// Spells the key itself, so that it owes nothing to the library's handling of paths.
    fn send(&self, method: &str, name: &str, body: &[u8]) {
        let path = format!("/test/{}", utf8_percent_encode(&self.key(name), ESCAPED));
        let request = http::Request::builder().method(method).uri(format!("http://{}{path}", self.address));
        let mut request = request.body(HttpRequestBody::empty()).unwrap();
        let signer = AwsAuthorizer::new(&self.credential, "s3", "us-east-1").with_sign_payload(false);
        signer.try_authorize(&mut request, None).unwrap();
        request.headers_mut().insert("host", self.address.parse().unwrap());
        let mut head = format!("{method} {path} HTTP/1.1\r\nconnection: close\r\ncontent-length: {}\r\n", body.len());
        head.extend(request.headers().iter().map(|(name, value)| format!("{name}: {}\r\n", value.to_str().unwrap())));
        let (mut stream, mut response) = (TcpStream::connect(&self.address).unwrap(), String::new());
        stream.write_all(&[head.as_bytes(), b"\r\n", body].concat()).unwrap();
        stream.read_to_string(&mut response).unwrap();
        assert!(response.starts_with("HTTP/1.1 20"), "{response}");
    }
}
