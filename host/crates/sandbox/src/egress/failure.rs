//! Says why a request got no response, without quoting its URL.

use std::error::Error as StdError;
use std::io;
use std::time::Duration;

use rustls::CertificateError;
use tailrace_model::{Error, ErrorKind};

use super::address::{self, OnlyPrivate};
use super::client::CONNECT_TIMEOUT;

pub fn explain(error: reqwest::Error, server: &str, proxied: bool, timeout: Duration) -> Error {
    let error = error.without_url();
    if causes(&error).any(|cause| cause.is::<OnlyPrivate>()) {
        return address::refusal(server);
    }
    if let Some(rustls::Error::InvalidCertificate(fault)) = causes(&error).find_map(|cause| cause.downcast_ref()) {
        return Error::config(format!("the certificate of {server} is not trusted: {}", certificate_fault(fault)))
            .remedy("If a private CA signs it, or a proxy inspects TLS, name the CA in `ca_file` under [network].");
    }
    let (route, remedy) = if proxied {
        (" through the proxy", "Check `proxy` under [network], and that the proxy admits this server.")
    } else {
        ("", "Check the address, and that this machine can reach it. If it needs a proxy, set `proxy` under [network].")
    };
    let retry = |message: String| Error::new(ErrorKind::Retry, message);
    let cause = root_cause(&error);
    match (error.is_connect(), error.is_timeout()) {
        (true, true) => {
            retry(format!("connecting to {server}{route} timed out after {CONNECT_TIMEOUT:?}")).remedy(remedy)
        }
        (true, false) => retry(format!("can't connect to {server}{route}: {cause}")).remedy(remedy),
        (false, true) => retry(format!("the request to {server}{route} timed out after {timeout:?}")),
        (false, false) => retry(format!("the request to {server}{route} broke off: {cause}")),
    }
}

pub fn root_cause(error: &reqwest::Error) -> String {
    causes(error).last().map(ToString::to_string).unwrap_or_default()
}

fn causes(error: &reqwest::Error) -> impl Iterator<Item = &(dyn StdError + 'static)> {
    std::iter::successors(Some(error as &(dyn StdError + 'static)), |&error| match error.downcast_ref::<io::Error>() {
        // Its `source` skips the error that it wraps.
        Some(error) => error.get_ref().map(|inner| inner as _),
        None => error.source(),
    })
}

fn certificate_fault(fault: &CertificateError) -> String {
    match fault {
        CertificateError::UnknownIssuer => "its issuer is unknown".into(),
        // The library's own words would quote the host name.
        CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. } => {
            "it is for another name".into()
        }
        other => other.to_string(),
    }
}
