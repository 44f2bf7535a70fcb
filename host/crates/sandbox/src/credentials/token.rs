//! OAuth access tokens: fetched by the host, shared by a connection's instances, and renewed before they expire.

use std::sync::Arc;
use std::time::{Duration, Instant};

use reqwest::Url;
use reqwest::header::{HeaderValue, RETRY_AFTER};
use serde_json::Value;
use tailrace_model::{Error, ErrorKind, Result};
use tokio::sync::Mutex;

use super::sensitive;
use crate::egress::{Egress, Request, Response};
use crate::redact::Redactor;

const MAX_REPLY: u64 = 1 << 20;
const DEFAULT_SECONDS: u64 = 3600;
const MAX_SECONDS: u64 = 366 * 24 * 3600;
/// A token is renewed this long before it expires, or at half its life if that is later.
const MARGIN: Duration = Duration::from_secs(300);
/// How long a token stays blanked after it has expired.
const GRACE: Duration = Duration::from_secs(120);
/// Every live token must be remembered in order to be blanked, so their number is bounded.
const MAX_LIVE: usize = 1024;
const PASSING_FAULTS: [&str; 3] = ["internal_failure", "server_error", "temporarily_unavailable"];

/// One way of applying for a token.
pub trait TokenGrant: Send + Sync {
    fn application(&self) -> Result<Application>;

    /// What to do when the endpoint refuses with this description.
    fn remedy(&self, description: &str) -> String;
}

/// A form to post to a token endpoint.
pub struct Application {
    pub endpoint: Url,
    pub form: Vec<(&'static str, String)>,
    /// The secret in the form that was made for this application.
    pub proof: String,
}

pub struct Token {
    pub header: HeaderValue,
    renew_at: Instant,
}

pub struct TokenCache {
    grant: Box<dyn TokenGrant>,
    egress: Arc<Egress>,
    redactor: Redactor,
    /// Locked during a fetch, so that parallel requests share one.
    current: Mutex<Option<Arc<Token>>>,
}

impl TokenCache {
    pub fn new(grant: Box<dyn TokenGrant>, egress: Arc<Egress>, redactor: Redactor) -> Self {
        Self { grant, egress, redactor, current: Mutex::new(None) }
    }

    /// A token that is not near its end, and is not the one that was just `refused`.
    pub async fn fresh(&self, refused: Option<&Arc<Token>>) -> Result<Arc<Token>> {
        let mut current = self.current.lock().await;
        current.take_if(|token| token.renew_at <= Instant::now() || refused.is_some_and(|old| Arc::ptr_eq(old, token)));
        match &*current {
            Some(token) => Ok(token.clone()),
            None => Ok(current.insert(Arc::new(self.fetch().await?)).clone()),
        }
    }

    async fn fetch(&self) -> Result<Token> {
        if self.redactor.live() > MAX_LIVE {
            return Err(Error::new(ErrorKind::Retry, "the connection has applied for too many tokens in a short time"));
        }
        let Application { endpoint, form, proof } = self.grant.application()?;
        let form = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(form).finish();
        let request = Request::post(endpoint, "application/x-www-form-urlencoded", form);
        // The token's life may have begun at any moment after this.
        let asked_at = Instant::now();
        let response = self.egress.send(request, MAX_REPLY).await;
        self.redactor.add(&proof, Some(Instant::now() + GRACE));
        let response = response.map_err(|error| error.within("fetching an access token"))?;

        let reply: Value = serde_json::from_slice(&response.body).unwrap_or_default();
        let token = reply["access_token"].as_str().filter(|token| response.status.is_success() && !token.is_empty());
        let Some((token, header)) = token.and_then(|token| Some((token, sensitive(&format!("Bearer {token}"))?)))
        else {
            return Err(self.refusal(&response, &reply));
        };
        let seconds = &reply["expires_in"];
        let seconds = seconds.as_f64().map(|seconds| seconds as u64).or_else(|| seconds.as_str()?.parse().ok());
        let life = Duration::from_secs(seconds.unwrap_or(DEFAULT_SECONDS).min(MAX_SECONDS));
        self.redactor.add(token, Some(Instant::now() + life + GRACE));
        Ok(Token { header, renew_at: asked_at + life - MARGIN.min(life / 2) })
    }

    fn refusal(&self, response: &Response, reply: &Value) -> Error {
        let [code, description] = ["error", "error_description"].map(|name| reply[name].as_str().unwrap_or_default());
        let status = response.status;
        let said = match (code, description) {
            ("", _) => format!("HTTP {} and no access token", status.as_u16()),
            (code, "") => code.to_owned(),
            (code, description) => format!("{code} ({description})"),
        };
        let message = format!("the token endpoint answered {said}");
        if status.is_server_error() || [408, 429].contains(&status.as_u16()) || PASSING_FAULTS.contains(&code) {
            let seconds = response.headers.get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
            return Error { retry_after: seconds.map(Duration::from_secs), ..Error::new(ErrorKind::Retry, message) };
        }
        Error::new(ErrorKind::Credentials, message)
            .within("Authentication failed")
            .remedy(self.grant.remedy(description))
    }
}
