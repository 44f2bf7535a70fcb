//! JSON service-account keys, read in the forms that copying and pasting leaves them in. No error quotes one.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use reqwest::Url;
use ring::rand::SystemRandom;
use ring::signature::{RSA_PKCS1_SHA256, RsaKeyPair};
use serde_json::{Value, json};
use tailrace_model::{Error, ErrorKind, Result};

use crate::redact::Redactor;

const FIELDS: [&str; 4] = ["project_id", "private_key", "client_email", "token_uri"];
const WHOLE_FILE: &str = "Use the whole JSON key file, exactly as it was downloaded.";
pub const NEW_KEY: &str = "Check that the service account exists and is enabled, and make a new JSON key for it.";
/// The width of a line of PEM.
const LINE: usize = 64;

pub struct ServiceAccount {
    pub client_email: String,
    pub token_uri: Url,
    project_id: String,
    key_id: Option<String>,
    key: RsaKeyPair,
}

impl ServiceAccount {
    /// Reads a key, and teaches `redactor` its private part.
    pub fn parse(text: &str, redactor: &Redactor) -> Result<Self> {
        let json = object(text)?;
        let field = |name: &str| json[name].as_str().unwrap_or_default().trim();
        let missing: Vec<String> =
            FIELDS.iter().filter(|name| field(name).is_empty()).map(|name| format!("`{name}`")).collect();
        if !missing.is_empty() {
            return Err(malformed(format!("is missing fields: {}", missing.join(", "))));
        }
        let token_uri =
            Url::parse(field("token_uri")).map_err(|_| malformed("has a `token_uri` that is no URL".into()))?;
        let body = pem_body(field("private_key")).unwrap_or_default();
        let key = STANDARD.decode(&body).ok().and_then(|der| rsa_key(&der)).ok_or_else(|| {
            let message = "Authentication failed: the key's `private_key` is not a whole RSA key of 2048 bits or more";
            Error::new(ErrorKind::Credentials, message).remedy(NEW_KEY)
        })?;
        // By the line, so that it is recognised however its line breaks are spelled.
        for line in body.as_bytes().chunks(LINE) {
            redactor.add(&String::from_utf8_lossy(line), None);
        }
        Ok(Self {
            client_email: field("client_email").into(),
            project_id: field("project_id").into(),
            key_id: Some(field("private_key_id").to_owned()).filter(|id| !id.is_empty()),
            token_uri,
            key,
        })
    }

    pub fn public_parts(&self) -> Value {
        json!({"project_id": self.project_id, "client_email": self.client_email, "token_uri": self.token_uri.as_str()})
    }

    /// A JWT of `claims`, signed with RS256.
    pub fn sign(&self, claims: &Value) -> Result<String> {
        let mut header = json!({"alg": "RS256", "typ": "JWT"});
        if let Some(id) = &self.key_id {
            header["kid"] = id.as_str().into();
        }
        let signed = [&header, claims].map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
        let mut signature = vec![0; self.key.public().modulus_len()];
        self.key.sign(&RSA_PKCS1_SHA256, &SystemRandom::new(), signed.as_bytes(), &mut signature).map_err(|_| {
            Error::new(ErrorKind::Credentials, "Authentication failed: the key's `private_key` is damaged")
                .remedy(NEW_KEY)
        })?;
        Ok(format!("{signed}.{}", URL_SAFE_NO_PAD.encode(signature)))
    }
}

fn malformed(what: String) -> Error {
    Error::new(ErrorKind::Credentials, format!("the service account JSON {what}")).remedy(WHOLE_FILE)
}

fn object(text: &str) -> Result<Value> {
    // A syntax error gives a place and never the text there.
    let parse =
        |text: &str| serde_json::from_str(&mend(text)).map_err(|error| malformed(format!("is not valid: {error}")));
    let text = text.trim();
    // An env file's quotes are sometimes taken as part of the value.
    let value = match parse(text.strip_prefix('\'').and_then(|text| text.strip_suffix('\'')).unwrap_or(text))? {
        Value::String(inner) => parse(&inner)?,
        value => value,
    };
    if value.is_object() { Ok(value) } else { Err(malformed("is not an object".into())) }
}

/// Escapes line breaks inside strings, and drops escaped ones between them. Valid JSON is left as it is.
fn mend(text: &str) -> String {
    let (mut mended, mut in_string, mut chars) = (String::with_capacity(text.len()), false, text.chars().peekable());
    while let Some(c) = chars.next() {
        match (c, in_string) {
            ('\\', true) => mended.extend([c].into_iter().chain(chars.next())),
            ('\\', false) if chars.next_if(|next| "nrt".contains(*next)).is_some() => {}
            ('\n' | '\r' | '\t', true) => mended.extend(c.escape_default()),
            _ => {
                in_string ^= c == '"';
                mended.push(c);
            }
        }
    }
    mended
}

/// The base64 between a PEM's markers, less its line breaks, real or escaped.
fn pem_body(pem: &str) -> Option<String> {
    let (body, _) = pem.split_once("PRIVATE KEY-----")?.1.split_once("-----END")?;
    Some(body.replace("\\n", "").replace("\\r", "").replace(|c: char| c.is_whitespace() || c == '\\', ""))
}

fn rsa_key(der: &[u8]) -> Option<RsaKeyPair> {
    RsaKeyPair::from_pkcs8(der).or_else(|_| RsaKeyPair::from_der(der)).ok()
}
