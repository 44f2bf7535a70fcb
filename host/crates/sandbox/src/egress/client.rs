//! The HTTP clients. Each is built when first needed, since reading the system's certificates takes a while.

use std::path::Path;
use std::time::Duration;

use reqwest::{Certificate, Client, Proxy, Url, redirect, retry};
use secrecy::{ExposeSecret, SecretString};
use tailrace_model::{Error, Network, Result};
use tokio::sync::OnceCell;

use super::Origin;
use super::address::Resolver;
use super::failure::root_cause;
use crate::blocking;

pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// Shorter than servers and NAT gateways keep an idle connection, so that a pooled one is rarely dead.
const IDLE_TIMEOUT: Duration = Duration::from_secs(50);

pub struct Clients {
    proxy: Option<Proxy>,
    extra_roots: Vec<Certificate>,
    allow_private: bool,
    plain: OnceCell<Client>,
    direct: OnceCell<Client>,
    proxied: OnceCell<Client>,
}

impl Clients {
    pub fn new(network: &Network) -> Result<Self> {
        Ok(Self {
            proxy: network.proxy.as_ref().map(proxy).transpose()?,
            extra_roots: network.ca_file.as_deref().map(certificates).transpose()?.unwrap_or_default(),
            allow_private: network.allow_private,
            plain: OnceCell::new(),
            direct: OnceCell::new(),
            proxied: OnceCell::new(),
        })
    }

    pub fn is_proxied(&self, origin: &Origin) -> bool {
        self.proxy.is_some() && !origin.is_loopback()
    }

    pub async fn reaching(&self, origin: &Origin) -> Result<&Client> {
        let cell = match (origin.uses_tls(), self.is_proxied(origin)) {
            (false, _) => &self.plain,
            (true, false) => &self.direct,
            (true, true) => &self.proxied,
        };
        cell.get_or_try_init(|| self.build(origin)).await
    }

    async fn build(&self, origin: &Origin) -> Result<Client> {
        #[allow(deprecated)] // For lacking post-quantum key exchange, which would take a second crypto library.
        let provider = rustls::crypto::ring::default_provider();
        // This fails only if the program that embeds the host has chosen a provider, which then stands.
        provider.install_default().ok();
        let builder = Client::builder()
            .user_agent(concat!("tailrace/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none())
            .retry(retry::never())
            .connect_timeout(CONNECT_TIMEOUT)
            .pool_idle_timeout(IDLE_TIMEOUT)
            .no_proxy();
        let builder = match self.proxy.clone().filter(|_| self.is_proxied(origin)) {
            // The only name that this client resolves is the proxy's, which is the operator's own choice.
            Some(proxy) => builder.proxy(proxy),
            None => builder.dns_resolver(Resolver { allow_private: self.allow_private }),
        };
        let builder = if origin.uses_tls() {
            builder.tls_certs_merge(self.extra_roots.clone())
        } else {
            builder.tls_certs_only([])
        };
        blocking(|| {
            builder.build().map_err(|error| {
                Error::config(format!("TLS can't be set up: {}", root_cause(&error)))
                    .remedy("Install the system's CA certificates, or check `ca_file` under [network].")
            })
        })
        .await
    }
}

/// The error doesn't quote the URL, which may hold a password.
fn proxy(url: &SecretString) -> Result<Proxy> {
    let url = Url::parse(url.expose_secret().trim()).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
    url.and_then(|url| Proxy::all(url).ok()).ok_or_else(|| {
        Error::config("`proxy` under [network] is not an HTTP proxy's URL")
            .remedy("Write it like http://proxy.example.com:3128, with any user name and password percent-encoded.")
    })
}

fn certificates(path: &Path) -> Result<Vec<Certificate>> {
    let fault = |what: String| {
        Error::config(format!("`ca_file` under [network]: {} {what}", path.display()))
            .remedy("Name a PEM file of one or more CA certificates.")
    };
    let pem = std::fs::read(path).map_err(|error| fault(format!("can't be read: {error}")))?;
    let certificates = Certificate::from_pem_bundle(&pem).ok().filter(|certificates| !certificates.is_empty());
    certificates.ok_or_else(|| fault("holds no PEM certificate".into()))
}
