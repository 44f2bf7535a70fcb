//! Connection strings. The driver reads them, less the TLS options, of which it knows too few.
//!
//! No error here quotes the string: in a malformed one, any part may be the password.

use std::collections::BTreeMap;
use std::error::Error as _;

use percent_encoding::percent_decode_str;
use tailrace_model::{Error, Result};
use tokio_postgres::Config;

const TLS_OPTIONS: [&str; 4] = ["sslmode", "sslrootcert", "sslcert", "sslkey"];

/// The TLS options of a connection string, by name.
pub type TlsOptions = BTreeMap<String, String>;

pub fn parse(text: &str) -> Result<(Config, TlsOptions)> {
    let text = text.trim();
    let mut tls = TlsOptions::new();
    let mut is_drivers = |key: &str, value: String| {
        let is_tls = TLS_OPTIONS.contains(&key);
        tls.extend(is_tls.then(|| (key.to_owned(), value)));
        !is_tls
    };
    let rest = if text.starts_with("postgres://") || text.starts_with("postgresql://") {
        // The driver would take the end of such a password for the host, which messages do show.
        if text.matches('@').count() > 1 {
            return Err(malformed("has more than one `@`"));
        }
        let host = text.find('@').unwrap_or(0);
        let (head, query) = text.split_at(text[host..].find('?').map_or(text.len(), |at| host + at));
        let options = query.trim_start_matches('?').split('&').filter(|option| match option.split_once('=') {
            Some((key, value)) => is_drivers(key, percent_decode_str(value).decode_utf8_lossy().into()),
            None => !option.is_empty(),
        });
        format!("{head}?{}", options.collect::<Vec<_>>().join("&"))
    } else {
        let (mut left, mut kept) = (text, Vec::new());
        while !left.is_empty() {
            let (key, value, after) = pair(left).ok_or_else(|| malformed("is not a connection string"))?;
            if is_drivers(key, value) {
                kept.push(&left[..left.len() - after.len()]);
            }
            left = after.trim_start();
        }
        kept.join(" ")
    };
    let config = rest.parse().map_err(|error: tokio_postgres::Error| {
        match error.source().map(ToString::to_string).unwrap_or_default() {
            cause if cause.starts_with("invalid value for option") => malformed(&format!("has an {cause}")),
            cause if cause.starts_with("unknown option") => malformed("has an option that Tailrace doesn't know"),
            _ => malformed("is not a connection string"),
        }
    })?;
    Ok((config, tls))
}

/// The first `key=value` of a text, and what follows it.
fn pair(text: &str) -> Option<(&str, String, &str)> {
    let (key, rest) = text.split_once('=')?;
    let rest = rest.trim_start();
    let quoted = rest.starts_with('\'');
    let mut chars = rest[usize::from(quoted)..].chars();
    let mut value = String::new();
    loop {
        match chars.next() {
            None if quoted => return None,
            None => break,
            Some('\'') if quoted => break,
            Some(c) if c.is_whitespace() && !quoted => break,
            Some('\\') => value.extend(chars.next()),
            Some(c) => value.push(c),
        }
    }
    Some((key.trim(), value, chars.as_str()))
}

pub fn malformed(what: &str) -> Error {
    Error::config(format!("`url` {what}")).remedy(
        "Write it like postgres://USER:PASSWORD@HOST:5432/DATABASE, with the password percent-encoded, \
         or like `host=HOST user=USER password=PASSWORD dbname=DATABASE`.",
    )
}
