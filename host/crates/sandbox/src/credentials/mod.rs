//! Credentials: the schemes by which the host turns a secret into a header, and the origins that each is bound to.

mod endpoint;
mod jwt_bearer;
mod secrets;
mod service_account;
mod token;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use reqwest::header::{AUTHORIZATION, HeaderName, HeaderValue};
use reqwest::{StatusCode, Url};
use tailrace_model::{Error, ErrorKind, Result};

use self::endpoint::TokenEndpoint;
use self::jwt_bearer::JwtBearer;
pub use self::secrets::Secrets;
pub use self::service_account::{NEW_KEY, ServiceAccount};
use self::token::TokenCache;
use crate::bindings::setup;
use crate::egress::{self, Egress, Origin, Request, Response};
use crate::redact::Redactor;

/// One connection's credentials.
pub struct Credentials {
    by_name: BTreeMap<String, Arc<Credential>>,
    token_endpoints: Vec<TokenEndpoint>,
}

impl Credentials {
    pub fn new(
        asked: &[setup::Credential],
        secrets: &Secrets,
        granted: &BTreeSet<Origin>,
        egress: &Arc<Egress>,
        redactor: &Redactor,
    ) -> Result<Self> {
        let mut by_name = BTreeMap::new();
        for setup::Credential { name, origins, scheme } in asked {
            let origins = Origin::parse_all(origins)?;
            if let Some(origin) = origins.difference(granted).next() {
                let message = format!("the connector binds the credential {name} to {origin}, which is not granted");
                return Err(Error::new(ErrorKind::Permission, message));
            }
            let scheme = Scheme::new(scheme, secrets, &origins, egress, redactor)?;
            by_name.insert(name.clone(), Arc::new(Credential { origins, scheme }));
        }
        Ok(Self { by_name, token_endpoints: secrets.token_uris().map(TokenEndpoint::new).collect() })
    }

    pub fn named(&self, name: &str) -> Result<Arc<Credential>> {
        let unknown = || Error::bug(format!("the connector named the credential {name}, which it never declared"));
        self.by_name.get(name).cloned().ok_or_else(unknown)
    }

    pub fn is_token_endpoint(&self, url: &Url) -> bool {
        self.token_endpoints.iter().any(|endpoint| endpoint.covers(url))
    }
}

pub struct Credential {
    origins: BTreeSet<Origin>,
    scheme: Scheme,
}

enum Scheme {
    /// A header that never changes.
    Fixed(HeaderName, HeaderValue),
    /// A bearer token that expires.
    Renewed(TokenCache),
}

impl Scheme {
    fn new(
        asked: &setup::Scheme,
        secrets: &Secrets,
        origins: &BTreeSet<Origin>,
        egress: &Arc<Egress>,
        redactor: &Redactor,
    ) -> Result<Self> {
        let fixed = |name, field: &str, value: String| match sensitive(&value) {
            Some(value) => Ok(Self::Fixed(name, value)),
            None => {
                Err(Error::new(ErrorKind::Credentials, format!("`{field}` has characters that no header can carry"))
                    .remedy("Check it for line breaks."))
            }
        };
        match asked {
            setup::Scheme::JwtBearer(grant) => {
                let grant = JwtBearer::new(secrets.service_account(&grant.secret)?, grant, origins)?;
                Ok(Self::Renewed(TokenCache::new(Box::new(grant), egress.clone(), redactor.clone())))
            }
            setup::Scheme::Bearer(field) => fixed(AUTHORIZATION, field, format!("Bearer {}", secrets.text(field)?)),
            setup::Scheme::Basic(setup::NamedSecret { name, secret }) => {
                if name.contains(':') {
                    return Err(Error::config("HTTP Basic can't carry a user name with a colon"));
                }
                let pair = STANDARD.encode(format!("{name}:{}", secrets.text(secret)?));
                redactor.add(&pair, None);
                fixed(AUTHORIZATION, secret, format!("Basic {pair}"))
            }
            setup::Scheme::Header(setup::NamedSecret { name, secret }) => {
                let header = HeaderName::try_from(name).ok().filter(|name| !egress::is_transport_header(name));
                let header =
                    header.ok_or_else(|| Error::config(format!("a secret can't be sent as the header {name:?}")))?;
                fixed(header, secret, secrets.text(secret)?.to_owned())
            }
        }
    }
}

impl Credential {
    pub fn is_bound_to(&self, origin: &Origin) -> bool {
        self.origins.contains(origin)
    }

    /// Fetches a token, if the scheme has one and none is fresh.
    pub async fn prepare(&self) -> Result<()> {
        match &self.scheme {
            Scheme::Fixed(..) => Ok(()),
            Scheme::Renewed(tokens) => tokens.fresh(None).await.map(drop),
        }
    }

    /// Sends a request with this credential. A token that is refused is renewed, and the request sent once more.
    pub async fn send(&self, egress: &Egress, request: Request, limit: u64) -> Result<Response> {
        let send_with = |name: &HeaderName, value: &HeaderValue| {
            let mut request = request.clone();
            request.headers.insert(name, value.clone());
            egress.send(request, limit)
        };
        let tokens = match &self.scheme {
            Scheme::Fixed(name, value) => return send_with(name, value).await,
            Scheme::Renewed(tokens) => tokens,
        };
        let token = tokens.fresh(None).await?;
        let response = send_with(&AUTHORIZATION, &token.header).await?;
        if response.status != StatusCode::UNAUTHORIZED {
            return Ok(response);
        }
        let token = tokens.fresh(Some(&token)).await?;
        send_with(&AUTHORIZATION, &token.header).await
    }
}

fn sensitive(value: &str) -> Option<HeaderValue> {
    let mut value = HeaderValue::try_from(value).ok()?;
    value.set_sensitive(true);
    Some(value)
}
