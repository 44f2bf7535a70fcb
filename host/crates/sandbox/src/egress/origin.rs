//! Origins: the scheme, host and port by which access is granted.

use std::collections::BTreeSet;
use std::fmt;
use std::net::IpAddr;

use tailrace_model::{Error, Result};
use url::{Host, Url};

use super::address;

/// An origin that requests may use at all: HTTPS, or HTTP on loopback.
#[derive(Clone, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub struct Origin {
    tls: bool,
    host: Host,
    /// `None` for the scheme's own.
    port: Option<u16>,
}

impl Origin {
    /// The origin of `url`. No error quotes it.
    pub fn of(url: &Url) -> Result<Self> {
        let (Some(host), "https" | "http") = (url.host(), url.scheme()) else {
            return Err(Error::config("a URL must start with https://"));
        };
        if !url.username().is_empty() || url.password().is_some() {
            return Err(Error::config("a URL may not hold a user name or password"));
        }
        let origin = Self { tls: url.scheme() == "https", host: host.to_owned(), port: url.port() };
        if !origin.tls && !origin.is_loopback() {
            return Err(Error::config("plain HTTP is allowed only on loopback").remedy("Use https://."));
        }
        Ok(origin)
    }

    pub fn parse_all(texts: &[String]) -> Result<BTreeSet<Self>> {
        texts.iter().map(|text| Self::parse(text)).collect()
    }

    fn parse(text: &str) -> Result<Self> {
        let malformed = || {
            Error::config(format!("{text:?} is not an origin"))
                .remedy("Write it like https://api.example.com, with no path and no wildcard.")
        };
        let url = Url::parse(text).ok().filter(Url::has_host).ok_or_else(malformed)?;
        let origin = Self::of(&url).map_err(|error| error.within(url.origin().ascii_serialization()))?;
        if url.path() != "/" || url.query().is_some() || url.fragment().is_some() || text.contains('*') {
            return Err(malformed());
        }
        Ok(origin)
    }

    pub fn uses_tls(&self) -> bool {
        self.tls
    }

    pub fn is_loopback(&self) -> bool {
        match &self.host {
            Host::Domain(name) => name == address::LOCALHOST,
            _ => self.literal().is_some_and(|address| address.is_loopback()),
        }
    }

    /// Whether the host is spelled as an address, and so meets no resolver, and is neither public nor loopback.
    pub fn is_private_literal(&self) -> bool {
        self.literal().is_some_and(|address| !address.is_loopback() && !address::is_public(address))
    }

    fn literal(&self) -> Option<IpAddr> {
        match self.host {
            Host::Domain(_) => None,
            Host::Ipv4(address) => Some(address.into()),
            Host::Ipv6(address) => Some(address.into()),
        }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}://{}", if self.tls { "https" } else { "http" }, self.host)?;
        self.port.map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_origin_are_equal() {
        assert_eq!(Origin::parse("HTTPS://API.Example.com:443/").unwrap().to_string(), "https://api.example.com");
        assert_eq!(Origin::parse("http://127.1:90").unwrap().to_string(), "http://127.0.0.1:90");
    }

    #[test]
    fn plain_http_is_only_for_loopback() {
        for text in ["http://localhost:1", "http://127.0.0.2", "http://[::1]:1"] {
            assert!(Origin::parse(text).is_ok(), "{text}");
        }
        for text in ["http://example.com", "http://localhost.example.com", "http://10.0.0.1", "http://0.0.0.0"] {
            assert!(Origin::parse(text).unwrap_err().message.contains("only on loopback"), "{text}");
        }
    }

    #[test]
    fn an_origin_is_nothing_but_scheme_host_and_port() {
        for text in ["example.com", "https://example.com/v1", "https://*.example.com", "ftp://example.com", ""] {
            assert!(Origin::parse(text).is_err(), "{text}");
        }
        assert!(!Origin::parse("https://me:hunter2@example.com").unwrap_err().message.contains("hunter2"));
    }

    #[test]
    fn private_addresses_are_known_in_any_spelling() {
        for text in ["https://10.0.0.1", "https://0xa9fea9fe", "https://[::ffff:127.0.0.1]", "https://0"] {
            assert!(Origin::parse(text).unwrap().is_private_literal(), "{text}");
        }
        for text in ["https://127.0.0.1", "https://[::1]", "https://8.8.8.8", "https://example.com"] {
            assert!(!Origin::parse(text).unwrap().is_private_literal(), "{text}");
        }
    }
}
