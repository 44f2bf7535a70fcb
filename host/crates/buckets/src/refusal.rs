//! A server's error response, and what the operator can do about it. Both services share S3's form and most codes.

use std::time::Duration;

use http::header::RETRY_AFTER;
use http::{HeaderMap, StatusCode};
use serde::Deserialize;
use tailrace_model::{Error, ErrorKind};

/// What a request was for.
#[derive(Clone, Copy)]
pub enum Action {
    List,
    Read,
}

/// The advice that differs between services.
pub struct Remedies {
    pub credentials: &'static str,
    pub list: &'static str,
    pub read: &'static str,
}

/// An error response. Its text is fit to show.
#[derive(Clone, Debug)]
pub struct Refusal {
    status: StatusCode,
    code: String,
    message: String,
    /// Where the server says that the bucket is.
    region: Option<String>,
    retry_after: Option<Duration>,
}

/// Its other fields repeat the request, with its signature and session token.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct ErrorDocument {
    code: String,
    message: String,
    details: Option<String>,
    region: Option<String>,
}

impl Refusal {
    /// `quote` makes the server's words fit to show.
    pub fn read(status: StatusCode, headers: &HeaderMap, body: &[u8], quote: impl Fn(&str) -> String) -> Self {
        let document: ErrorDocument = quick_xml::de::from_reader(body).unwrap_or_default();
        let header = |name: &str| headers.get(name)?.to_str().ok();
        let region = header("x-amz-bucket-region").or(document.region.as_deref());
        Self {
            status,
            code: quote(&document.code),
            message: quote(document.details.as_ref().unwrap_or(&document.message)),
            region: region.filter(|region| !region.is_empty()).map(&quote),
            retry_after: header(RETRY_AFTER.as_str()).and_then(|text| text.parse().ok()).map(Duration::from_secs),
        }
    }

    /// Whether, in answer to a read, it says that the listed object is no longer there.
    pub fn is_gone(&self) -> bool {
        matches!(self.status.as_u16(), 404 | 412 | 416) && self.code != "NoSuchBucket"
    }

    pub fn explain(&self, action: Action, remedies: &Remedies) -> Error {
        use ErrorKind::{Config, Credentials, Permission, Retry};
        let fault = |kind, cause: &str| Error::new(kind, format!("{cause} ({})", self.in_its_words()));
        let credentials = |cause| fault(Credentials, cause).remedy(remedies.credentials);
        match (self.status.as_u16(), self.code.as_str()) {
            (_, "InvalidAccessKeyId") => credentials("the access key id is unknown"),
            (_, "SignatureDoesNotMatch") => credentials("the secret key is wrong"),
            (_, "ExpiredToken" | "InvalidToken" | "InvalidTokenId" | "TokenRefreshRequired") => {
                credentials("the session token is wrong or has expired")
            }
            (401, _) | (_, "InvalidSecurity") => credentials("the credentials were refused"),
            (_, "RequestTimeTooSkewed") => {
                fault(Credentials, "this machine's clock is too far from the server's").remedy("Set the clock right.")
            }
            (_, "AuthorizationHeaderMalformed") if self.region.is_none() => credentials("the access key is malformed"),
            (_, "PermanentRedirect" | "AuthorizationHeaderMalformed")
            | (_, "IllegalLocationConstraintException" | "InvalidRegion" | "InvalidRegionName") => {
                fault(Config, "the bucket is in another region").remedy(match &self.region {
                    Some(region) => format!("Set `region = \"{region}\"`."),
                    None => "Set `region` to the bucket's own.".into(),
                })
            }
            (_, "NoSuchBucket" | "InvalidBucketName") => {
                fault(Config, "there is no such bucket").remedy("Check `bucket`, and `endpoint` if it is set.")
            }
            (_, "InvalidObjectState") => fault(Config, "the object is archived")
                .remedy("Restore it, or narrow the pipeline's `files` to leave it out."),
            (403, _) => match action {
                Action::List => fault(Permission, "listing is not allowed").remedy(remedies.list),
                Action::Read => fault(Permission, "reading is not allowed").remedy(remedies.read),
            },
            (408 | 429 | 500 | 502.., _) | (_, "RequestTimeout" | "TemporaryRedirect") => {
                Error { retry_after: self.retry_after, ..fault(Retry, "the server is busy or failing") }
            }
            (300..=399, _) => fault(Config, "the server sent a redirect, which is never followed")
                .remedy("Check the connection's settings, and give the server's final address as `endpoint`."),
            _ => fault(Config, "the server refused the request").remedy("Check the connection's settings."),
        }
    }

    fn in_its_words(&self) -> String {
        let code = if self.code.is_empty() { format!("HTTP {}", self.status.as_u16()) } else { self.code.clone() };
        if self.message.is_empty() { code } else { format!("{code}: {}", self.message) }
    }
}
