//! One connection's settings, checked.

use std::net::IpAddr;
use std::time::Duration;

use secrecy::ExposeSecret;
use tailrace_model::{Access, Result};
use tokio_postgres::Config;
use tokio_postgres::config::Host;

use super::APPLICATION;
use super::trust::{Reach, Tls};
use super::url::{self, malformed};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// Shorter than NAT gateways keep a quiet connection, as one is while a window commits.
const KEEPALIVE_IDLE: Duration = Duration::from_secs(60);

pub struct Settings {
    pub(super) config: Config,
    pub tls: Tls,
    /// The hosts, ports and database.
    pub address: String,
}

impl Settings {
    pub fn new(access: &Access) -> Result<Self> {
        let text = access.secrets.get("url").ok_or_else(|| malformed("is missing"))?;
        let (mut config, options) = url::parse(text.expose_secret())?;
        if config.get_hosts().is_empty() {
            // The driver starts TLS only with a host to name.
            for address in config.get_hostaddrs().to_vec() {
                config.host(address.to_string());
            }
        }
        if config.get_hosts().is_empty() {
            return Err(malformed("names no host"));
        }
        let ca_file = access.config.get("ca_file").and_then(|path| path.as_str());
        let tls = Tls::new(&options, ca_file, &access.base, reach(&config))?;
        config.ssl_mode(tls.mode()).application_name(APPLICATION);
        if config.get_connect_timeout().is_none() {
            config.connect_timeout(CONNECT_TIMEOUT);
        }
        config.keepalives_idle(config.get_keepalives_idle().min(KEEPALIVE_IDLE));
        config.keepalives_interval(config.get_keepalives_interval().unwrap_or(KEEPALIVE_IDLE / 4));
        Ok(Self { address: address(&config), config, tls })
    }

    /// How long connecting may take in all. The driver's own limit covers neither TLS nor logging in.
    pub(super) fn patience(&self) -> Duration {
        let each = self.config.get_connect_timeout().unwrap_or(&CONNECT_TIMEOUT);
        each.saturating_mul(self.config.get_hosts().len() as u32)
    }
}

fn reach(config: &Config) -> Reach {
    let of_address = |address: &IpAddr| if address.is_loopback() { Reach::Loopback } else { Reach::Network };
    let of_host = |host: &Host| match host {
        Host::Tcp(name) if name.eq_ignore_ascii_case("localhost") => Reach::Loopback,
        Host::Tcp(name) => name.parse().as_ref().map_or(Reach::Network, of_address),
        #[cfg(unix)]
        Host::Unix(_) => Reach::Socket,
    };
    let dialled = config.get_hostaddrs().iter().map(of_address).max();
    dialled.or_else(|| config.get_hosts().iter().map(of_host).max()).unwrap_or(Reach::Network)
}

fn address(config: &Config) -> String {
    let ports = config.get_ports();
    let hosts = config.get_hosts().iter().enumerate().map(|(at, host)| {
        let port = ports.get(at).or(ports.first()).unwrap_or(&5432);
        match host {
            Host::Tcp(name) if name.contains(':') => format!("[{name}]:{port}"),
            Host::Tcp(name) => format!("{}:{port}", name.to_lowercase()),
            #[cfg(unix)]
            Host::Unix(folder) => format!("{}:{port}", folder.display()),
        }
    });
    let database = config.get_dbname().or(config.get_user()).unwrap_or_default();
    format!("{}/{database}", hosts.collect::<Vec<_>>().join(","))
}
