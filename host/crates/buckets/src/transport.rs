//! Carries the library's requests through the host's egress, and watches them for stalls.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::{Stream, TryStreamExt, stream};
use http::header::{ACCEPT_ENCODING, AUTHORIZATION, HeaderMap, HeaderValue};
use http_body::Frame;
use http_body_util::StreamBody;
use object_store::ClientOptions;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpResponseBody, HttpService,
};
use tailrace_model::{Error, ErrorKind, Network, Result};
use tailrace_sandbox::native::{Egress, Redactor, Streamed};
use url::Url;

use crate::failure::{Failure, garbled};
use crate::refusal::Refusal;

/// The longest silence from a server that is being waited for.
const STALL: Duration = Duration::from_secs(60);
/// Many times a page of a thousand of the longest keys.
const MAX_DOCUMENT: usize = 32 << 20;
/// The library fails on metadata that isn't ASCII, so it sees only the headers that a download needs.
const KEPT_HEADERS: [&str; 5] =
    ["content-length", "content-range", "etag", "last-modified", "x-goog-stored-content-length"];

/// Marks a request as a listing, whose response then carries a [`Document`].
#[derive(Clone)]
pub struct Listing;

/// A listing as the server sent it.
#[derive(Clone)]
pub struct Document(pub Bytes);

#[derive(Clone)]
pub struct Transport {
    egress: Arc<Egress>,
    redactor: Redactor,
    stall: Duration,
    accepts_gzip: bool,
}

impl Transport {
    pub fn new(network: &Network, redactor: Redactor) -> Result<Self> {
        let egress = Arc::new(Egress::new(network.clone())?);
        Ok(Self { egress, redactor, stall: network.request_timeout.min(STALL), accepts_gzip: false })
    }

    /// For a service that otherwise unpacks an object stored with `Content-Encoding: gzip`, which then has neither
    /// its listed size nor ranges.
    pub fn accepting_gzip(self) -> Self {
        Self { accepts_gzip: true, ..self }
    }

    async fn send(&self, request: HttpRequest) -> Result<HttpResponse, Failure> {
        let (mut request, _) = request.into_parts();
        let url = Url::parse(&request.uri.to_string()).map_err(Error::config)?;
        let is_listing = request.extensions.get::<Listing>().is_some();
        if self.accepts_gzip && !is_listing {
            request.headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("gzip"));
        }
        let signature = signature(&request.headers);
        let Streamed { status, headers, body } =
            unless_stalled(self.stall, self.egress.clone().stream(url, request.headers)).await?;
        let body = watched(self.stall, body);
        if !status.is_success() {
            // The status says enough if the explanation is lost.
            let document = whole(body).await.unwrap_or_default();
            let sent = Redactor::default();
            sent.add(&signature, None);
            let quote = |text: &str| self.redactor.line(&sent.text(text.as_bytes()));
            return Err(Failure::Refused(Refusal::read(status, &headers, &document, quote)));
        }
        let mut response = if is_listing {
            let document = whole(body).await?;
            let mut response = HttpResponse::new(document.clone().into());
            response.extensions_mut().insert(Document(document));
            response
        } else {
            let frames = body.map_ok(Frame::data).map_err(|error| carried(error.into()));
            HttpResponse::new(HttpResponseBody::new(StreamBody::new(frames)))
        };
        *response.status_mut() = status;
        for (name, value) in headers.iter().filter(|(name, _)| KEPT_HEADERS.contains(&name.as_str())) {
            response.headers_mut().insert(name, value.clone());
        }
        Ok(response)
    }
}

impl fmt::Debug for Transport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Transport").finish_non_exhaustive()
    }
}

impl HttpConnector for Transport {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(self.clone()))
    }
}

#[async_trait]
impl HttpService for Transport {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        self.send(request).await.map_err(carried)
    }
}

/// Wraps a failure so that it passes through the library, to be found again among the causes of its error.
fn carried(failure: Failure) -> HttpError {
    HttpError::new(HttpErrorKind::Unknown, failure)
}

/// It comes last in both services' headers: after `Signature=`, or after a JWT's second dot.
fn signature(headers: &HeaderMap) -> String {
    let value = headers.get(AUTHORIZATION).map(|value| String::from_utf8_lossy(value.as_bytes())).unwrap_or_default();
    value.rsplit(['=', '.']).next().unwrap_or_default().into()
}

async fn unless_stalled<T>(limit: Duration, work: impl Future<Output = Result<T>>) -> Result<T> {
    let stalled = |_| {
        Error::new(ErrorKind::Retry, format!("the server sent nothing for {limit:?}"))
            .remedy("Check the network between this machine and the server.")
    };
    tokio::time::timeout(limit, work).await.map_err(stalled)?
}

/// The clock runs only while a piece is awaited, so a reader's pause is no stall.
fn watched(limit: Duration, body: impl Stream<Item = Result<Bytes>> + Unpin) -> impl Stream<Item = Result<Bytes>> {
    stream::try_unfold(body, move |mut body| async move {
        Ok(unless_stalled(limit, body.try_next()).await?.map(|piece| (piece, body)))
    })
}

async fn whole(body: impl Stream<Item = Result<Bytes>>) -> Result<Bytes> {
    let (mut body, mut document) = (std::pin::pin!(body), Vec::new());
    while let Some(piece) = body.try_next().await? {
        if document.len() + piece.len() > MAX_DOCUMENT {
            return Err(garbled("it is too long"));
        }
        document.extend_from_slice(&piece);
    }
    Ok(document.into())
}
