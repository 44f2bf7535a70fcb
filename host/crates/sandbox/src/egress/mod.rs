//! The one way out to the network: pooled HTTP that keeps the operator's rules and follows no redirect.

mod address;
mod client;
mod failure;
mod origin;

use std::convert::Infallible;
use std::pin::Pin;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::{Stream, TryStreamExt};
use reqwest::header::{ACCEPT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Body, Method, RequestBuilder, StatusCode, Url};
use secrecy::{ExposeSecret, SecretString};
use tailrace_model::{Error, Network, Result};

use self::client::Clients;
pub use self::origin::Origin;
use crate::limits::Exceeded;

/// A request. Cloning it copies none of its body.
#[derive(Clone)]
pub struct Request {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Vec<Bytes>,
}

impl Request {
    pub fn post(url: Url, content_type: &'static str, body: String) -> Self {
        let headers = HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static(content_type))]);
        Self { method: Method::POST, url, headers, body: vec![body.into()] }
    }
}

pub struct Response {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

/// A response whose body is still on its way.
pub struct Streamed {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Pin<Box<dyn Stream<Item = Result<Bytes>> + Send + Sync>>,
}

/// Whether a header decides where a request goes or how messages are framed. A compressed reply could hide a secret.
pub fn is_transport_header(name: &HeaderName) -> bool {
    const NAMES: [&str; 10] = [
        "host",
        "content-length",
        "transfer-encoding",
        "connection",
        "keep-alive",
        "upgrade",
        "te",
        "trailer",
        "expect",
        "accept-encoding",
    ];
    NAMES.contains(&name.as_str()) || name.as_str().starts_with("proxy-")
}

pub struct Egress {
    clients: Clients,
    network: Network,
}

impl Egress {
    pub fn new(network: Network) -> Result<Self> {
        Ok(Self { clients: Clients::new(&network)?, network })
    }

    /// Sends a request and reads a response of at most `limit` bytes.
    pub async fn send(&self, request: Request, limit: u64) -> Result<Response> {
        let origin = Origin::of(&request.url)?;
        let server = origin.to_string();
        let mut response = self.begin(request, &origin, &server).await?;
        let mut body = Vec::new();
        while let Some(piece) = response.chunk().await.map_err(|error| self.explain(error, &origin, &server))? {
            if (body.len() + piece.len()) as u64 > limit {
                return Err(Error::from(Exceeded::ResponseSize(limit)).within(server));
            }
            body.extend_from_slice(&piece);
        }
        Ok(Response { status: response.status(), headers: std::mem::take(response.headers_mut()), body })
    }

    /// Starts a download of any length. Only connecting has a time limit, so the caller must watch for a stall.
    pub async fn stream(self: Arc<Self>, url: Url, headers: HeaderMap) -> Result<Streamed> {
        let origin = Origin::of(&url)?;
        let server = origin.to_string();
        let request = Request { method: Method::GET, url, headers, body: Vec::new() };
        let request = self.prepare(request, &origin, &server).await?;
        let explain = move |error| self.explain(error, &origin, &server);
        let mut response = request.send().await.map_err(&explain)?;
        let (status, headers) = (response.status(), std::mem::take(response.headers_mut()));
        Ok(Streamed { status, headers, body: Box::pin(response.bytes_stream().map_err(explain)) })
    }

    /// Posts to a URL of which even the host name may be secret.
    pub async fn post_json(&self, url: &SecretString, body: &serde_json::Value) -> Result<u16> {
        let url = Url::parse(url.expose_secret().trim())
            .map_err(|error| Error::config(format!("the URL is not valid: {error}")))?;
        let origin = Origin::of(&url)?;
        let request = Request::post(url, "application/json", body.to_string());
        Ok(self.begin(request, &origin, "the server").await?.status().as_u16())
    }

    /// Errors call the other end `server`.
    async fn begin(&self, request: Request, origin: &Origin, server: &str) -> Result<reqwest::Response> {
        let request = self.prepare(request, origin, server).await?.timeout(self.network.request_timeout);
        request.send().await.map_err(|error| self.explain(error, origin, server))
    }

    async fn prepare(&self, request: Request, origin: &Origin, server: &str) -> Result<RequestBuilder> {
        if !self.network.allow_private && origin.is_private_literal() {
            return Err(address::refusal(server));
        }
        let Request { method, url, mut headers, body } = request;
        let length: usize = body.iter().map(Bytes::len).sum();
        if length > 0 || [Method::POST, Method::PUT, Method::PATCH].contains(&method) {
            headers.insert(CONTENT_LENGTH, length.into());
        }
        headers.entry(ACCEPT_ENCODING).or_insert(HeaderValue::from_static("identity"));
        let client = self.clients.reaching(origin).await?;
        let mut request = client.request(method, url).headers(headers);
        if length > 0 {
            request =
                request.body(Body::wrap_stream(futures_util::stream::iter(body.into_iter().map(Ok::<_, Infallible>))));
        }
        Ok(request)
    }

    fn explain(&self, error: reqwest::Error, origin: &Origin, server: &str) -> Error {
        failure::explain(error, server, self.clients.is_proxied(origin), self.network.request_timeout)
    }
}
