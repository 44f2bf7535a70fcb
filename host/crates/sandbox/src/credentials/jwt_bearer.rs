//! The OAuth JWT-bearer grant (RFC 7523).

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::json;
use tailrace_model::{Error, ErrorKind, Result};

use super::service_account::{NEW_KEY, ServiceAccount};
use super::token::{Application, TokenGrant};
use crate::bindings::setup;
use crate::egress::Origin;

/// The key format is Google's, and so are the endpoints that a key may name without being granted.
const ISSUER_ENDPOINTS: [&str; 3] = [
    "https://oauth2.googleapis.com/token",
    "https://accounts.google.com/o/oauth2/token",
    "https://www.googleapis.com/oauth2/v4/token",
];
const ASSERTION_SECONDS: i64 = 3600;

pub struct JwtBearer {
    account: Arc<ServiceAccount>,
    audience: String,
    scope: String,
}

impl JwtBearer {
    /// A signed JWT is as good as the key for an hour, so it goes only to the issuer or to one of `origins`.
    pub fn new(account: Arc<ServiceAccount>, asked: &setup::JwtBearer, origins: &BTreeSet<Origin>) -> Result<Self> {
        let uri = &account.token_uri;
        if !ISSUER_ENDPOINTS.contains(&uri.as_str()) && !Origin::of(uri).is_ok_and(|origin| origins.contains(&origin)) {
            let message = "the key's `token_uri` is neither Google's nor on the connection's own endpoint";
            return Err(
                Error::new(ErrorKind::Credentials, message).remedy("Use the key file exactly as it was downloaded.")
            );
        }
        Ok(Self { account, audience: asked.audience.clone(), scope: asked.scope.clone() })
    }
}

impl TokenGrant for JwtBearer {
    fn application(&self) -> Result<Application> {
        let now = jiff::Timestamp::now().as_second();
        let assertion = self.account.sign(&json!({
            "iss": self.account.client_email,
            "aud": self.audience,
            "scope": self.scope,
            "iat": now,
            "exp": now + ASSERTION_SECONDS,
        }))?;
        Ok(Application {
            endpoint: self.account.token_uri.clone(),
            proof: assertion.rsplit('.').next().unwrap_or_default().to_owned(),
            form: vec![("grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer".into()), ("assertion", assertion)],
        })
    }

    fn remedy(&self, description: &str) -> String {
        if ["timeframe", "iat and exp", "clock"].iter().any(|sign| description.contains(sign)) {
            let now = jiff::Timestamp::now().strftime("%F %T");
            format!("This is usually clock skew: this machine says that it is {now} UTC. Set its clock right.")
        } else {
            NEW_KEY.into()
        }
    }
}
