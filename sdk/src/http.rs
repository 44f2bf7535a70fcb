//! HTTP through the host, to the connection's granted origins.

use std::ops::Range;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::DeserializeOwned;

use crate::__bindings::tailrace::connector::http as host;
use crate::rows::Place;
use crate::{Chunk, Error, ErrorKind, Result};

/// A request. It can be sent more than once.
pub struct Request<'a>(host::Request<'a>);

impl<'a> Request<'a> {
    /// A request with no headers and no body.
    pub fn new(method: &str, url: impl Into<String>) -> Self {
        let (headers, body) = (Vec::new(), Vec::new());
        Self(host::Request { method: method.into(), url: url.into(), headers, body, credential: None })
    }

    /// Adds a parameter to the URL.
    #[must_use]
    pub fn query(mut self, name: &str, value: &str) -> Self {
        let separator = if self.0.url.contains('?') { '&' } else { '?' };
        self.0.url += &format!("{separator}{}={}", encode(name), encode(value));
        self
    }

    /// Adds a header.
    #[must_use]
    pub fn header(mut self, name: &str, value: impl Into<String>) -> Self {
        self.0.headers.push((name.into(), value.into()));
        self
    }

    /// Has the host attach one of the connection's credentials.
    #[must_use]
    pub fn credential(mut self, name: &str) -> Self {
        self.0.credential = Some(name.into());
        self
    }

    /// Adds bytes to the body.
    #[must_use]
    pub fn bytes(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.0.body.push(host::BodyPart::Bytes(bytes.into()));
        self
    }

    /// Sends JSON as the body.
    #[must_use]
    pub fn json(self, value: &serde_json::Value) -> Self {
        self.header("content-type", "application/json").bytes(value.to_string())
    }

    /// Adds part of a chunk to the body, without copying it into the connector.
    #[must_use]
    pub fn slice(mut self, chunk: &'a Chunk, range: Range<u64>) -> Self {
        match &chunk.0 {
            Place::Host(chunk) => {
                let slice = host::ChunkSlice { chunk, offset: range.start, length: range.end - range.start };
                self.0.body.push(host::BodyPart::Slice(slice));
                self
            }
            Place::Guest(bytes) => self.bytes(&bytes[range.start as usize..range.end as usize]),
        }
    }

    /// Starts the request, which goes on while the connector does other work.
    pub fn start(&self) -> Result<Exchange> {
        host::start(&self.0).map(Exchange)
    }

    /// Sends the request and waits for a response of any status.
    pub fn send(&self) -> Result<Response> {
        self.start()?.wait()
    }
}

/// A request under way.
pub struct Exchange(host::Exchange);

impl Exchange {
    /// Waits for the response. After a retry error, the server may or may not have acted on the request.
    pub fn wait(self) -> Result<Response> {
        let host::Response { status, headers, body } = host::Exchange::wait(self.0)?;
        Ok(Response { status, headers, body })
    }
}

/// A whole response.
#[derive(Clone, Debug)]
pub struct Response {
    /// The status code.
    pub status: u16,
    /// Header names, in lower case, and values.
    pub headers: Vec<(String, String)>,
    /// The body.
    pub body: Vec<u8>,
}

impl Response {
    /// Whether the status is 2xx.
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// A header's value, by its lower-case name.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(found, _)| found == name).map(|(_, value)| value.as_str())
    }

    /// The body of a successful response, as JSON.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        if !self.is_success() {
            return Err(self.error());
        }
        serde_json::from_slice(&self.body).map_err(|error| {
            Error::bug(format!("the reply is not the JSON that was expected ({error}): {}", self.excerpt()))
        })
    }

    /// The error that the status alone implies, with any `Retry-After` in seconds.
    pub fn error(&self) -> Error {
        let kind = match self.status {
            408 | 429 | 500.. => ErrorKind::Retry,
            401 => ErrorKind::Credentials,
            403 => ErrorKind::Permission,
            _ => ErrorKind::Config,
        };
        let seconds = self.header("retry-after").and_then(|text| text.parse::<u32>().ok());
        let error = Error::new(kind, format!("HTTP {}: {}", self.status, self.excerpt()));
        Error { retry_after_ms: seconds.map(|seconds| u64::from(seconds) * 1000), ..error }
    }

    fn excerpt(&self) -> String {
        String::from_utf8_lossy(&self.body[..self.body.len().min(300)]).into_owned()
    }
}

/// Has the host make a credential ready, such as by fetching a token.
pub fn authenticate(credential: &str) -> Result<()> {
    host::authenticate(credential)
}

/// Escapes text for use as one segment of a URL's path, or as a parameter.
pub fn encode(text: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    utf8_percent_encode(text, RESERVED).to_string()
}
