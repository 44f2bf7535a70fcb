//! The `http` import: checks a connector's request, runs it as a task, and blanks secrets out of the response.

use std::sync::Arc;

use bytes::Bytes;
use reqwest::header::{CONTENT_ENCODING, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Method, Url};
use tailrace_model::{Error, ErrorKind, Result};
use tokio::task::JoinHandle;
use wasmtime::component::Resource;

use super::{Host, Reply};
use crate::bindings::http;
use crate::credentials::Credential;
use crate::egress::{self, Origin, Request, Response};
use crate::grant::Granted;
use crate::limits::Charge;
use crate::redact::Redactor;

/// The bytes of a request's URL and headers together.
const MAX_HEAD: usize = 64 << 10;
const MAX_HEADERS: usize = 128;
/// CONNECT would open a tunnel, and TRACE asks the server to repeat the credential.
const METHODS: [&str; 7] = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"];

/// A request under way.
pub struct Exchange {
    task: JoinHandle<Result<http::Response>>,
    _in_flight: Charge,
}

impl Drop for Exchange {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Host {
    fn body(&self, parts: Vec<http::BodyPart>) -> Reply<Vec<Bytes>> {
        let mut body = Vec::with_capacity(parts.len());
        for part in parts {
            body.push(match part {
                http::BodyPart::Bytes(bytes) => self.held_bytes.hold(bytes.into())?,
                http::BodyPart::Slice(slice) => {
                    let bytes = self.handles.get(&slice.chunk)?.slice(slice.offset, slice.length);
                    if bytes.len() as u64 != slice.length {
                        return Ok(Err(Error::bug("the connector sent a slice that lies outside its chunk").into()));
                    }
                    bytes
                }
            });
        }
        Ok(Ok(body))
    }

    fn spawn(&self, request: http::Request, body: Vec<Bytes>) -> Result<JoinHandle<Result<http::Response>>> {
        let (granted, egress, limit) = (self.granted()?, self.egress.clone(), self.limits.response_size);
        let (request, credential) = admit(&granted, request, body)?;
        Ok(tokio::spawn(async move {
            let response = match credential {
                Some(credential) => credential.send(&egress, request, limit).await,
                None => egress.send(request, limit).await,
            };
            blank(&granted.redactor, response?)
        }))
    }
}

impl http::Host for Host {
    async fn start(&mut self, mut request: http::Request) -> Reply<Resource<Exchange>> {
        let _in_flight = self.requests.charge(1)?;
        let body = match self.body(std::mem::take(&mut request.body))? {
            Ok(body) => body,
            Err(error) => return Ok(Err(error)),
        };
        match self.spawn(request, body) {
            Ok(task) => Ok(Ok(self.handles.push(Exchange { task, _in_flight })?)),
            Err(error) => self.reply(Err(error)),
        }
    }

    async fn authenticate(&mut self, credential: String) -> Reply<()> {
        let granted = self.granted();
        let outcome = async { granted?.credentials.named(&credential)?.prepare().await }.await;
        self.reply(outcome)
    }
}

impl http::HostExchange for Host {
    async fn wait(&mut self, this: Resource<Exchange>) -> Reply<http::Response> {
        let mut exchange = self.handles.delete(this)?;
        let outcome = (&mut exchange.task).await?;
        self.reply(outcome)
    }

    async fn drop(&mut self, this: Resource<Exchange>) -> wasmtime::Result<()> {
        self.handles.delete(this)?;
        Ok(())
    }
}

fn refusal(what: String) -> Error {
    Error::new(ErrorKind::Permission, format!("the connector may not {what}"))
}

fn admit(granted: &Granted, request: http::Request, body: Vec<Bytes>) -> Result<(Request, Option<Arc<Credential>>)> {
    let head = request.url.len() + request.headers.iter().map(|(name, value)| name.len() + value.len()).sum::<usize>();
    if head > MAX_HEAD || request.headers.len() > MAX_HEADERS {
        return Err(refusal(format!("send more than {MAX_HEADERS} headers, or {MAX_HEAD} bytes of URL and headers")));
    }
    let url = Url::parse(&request.url).map_err(|error| Error::bug(format!("the connector sent a bad URL: {error}")))?;
    let origin = Origin::of(&url)?;
    if !granted.origins.contains(&origin) {
        return Err(refusal(format!("reach {origin}, which is not one of the connection's granted origins"))
            .remedy("A connector must ask for each origin when it is configured. Check the connection's settings."));
    }
    if granted.credentials.is_token_endpoint(&url) {
        return Err(refusal(format!("call the token endpoint on {origin}; only the host does")));
    }
    let credential = request.credential.map(|name| granted.credentials.named(&name)).transpose()?;
    if credential.as_ref().is_some_and(|credential| !credential.is_bound_to(&origin)) {
        return Err(refusal(format!("send this credential to {origin}, to which it is not bound")));
    }
    let method = Method::from_bytes(request.method.as_bytes()).ok().filter(|method| METHODS.contains(&method.as_str()));
    let method = method.ok_or_else(|| refusal(format!("use the method {}", request.method)))?;
    Ok((Request { method, url, headers: headers(&request.headers)?, body }, credential))
}

fn headers(given: &[(String, String)]) -> Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    for (name, value) in given {
        let (Ok(name), Ok(value)) = (HeaderName::try_from(name), HeaderValue::try_from(value)) else {
            return Err(Error::bug(format!("the connector sent a malformed header, {name:?}")));
        };
        if name == "authorization" || egress::is_transport_header(&name) {
            return Err(refusal(format!("set the header {name}, which the host owns")));
        }
        headers.append(name, value);
    }
    Ok(headers)
}

fn blank(redactor: &Redactor, response: Response) -> Result<http::Response> {
    let encoded = response.headers.get_all(CONTENT_ENCODING).iter().any(|encoding| encoding != "identity");
    if encoded && !response.body.is_empty() && redactor.live() > 0 {
        return Err(Error::config("the server compressed its reply unasked, so secrets can't be blanked out of it")
            .remedy("Have the server or its gateway honour `Accept-Encoding: identity`."));
    }
    let header =
        |(name, value): (&HeaderName, &HeaderValue)| (redactor.text(name.as_ref()), redactor.text(value.as_ref()));
    Ok(http::Response {
        status: response.status.as_u16(),
        headers: response.headers.iter().map(header).collect(),
        body: redactor.bytes(response.body),
    })
}
