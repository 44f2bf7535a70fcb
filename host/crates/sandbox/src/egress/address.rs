//! Which addresses a name may lead to. The client connects only to what this resolver returns.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use tailrace_model::{Error, ErrorKind};

pub const LOCALHOST: &str = "localhost";

/// Networks and prefix lengths that are not the public internet.
const PRIVATE_V4: [([u8; 4], u32); 14] = [
    ([0, 0, 0, 0], 8),
    ([10, 0, 0, 0], 8),
    ([100, 64, 0, 0], 10),
    ([127, 0, 0, 0], 8),
    // Azure's host services, on an address that looks public.
    ([168, 63, 129, 16], 32),
    ([169, 254, 0, 0], 16),
    ([172, 16, 0, 0], 12),
    ([192, 0, 0, 0], 24),
    ([192, 0, 2, 0], 24),
    ([192, 168, 0, 0], 16),
    ([198, 18, 0, 0], 15),
    ([198, 51, 100, 0], 24),
    ([203, 0, 113, 0], 24),
    ([224, 0, 0, 0], 3),
];

pub fn is_public(address: IpAddr) -> bool {
    let public_v4 = |bits: u32| {
        !PRIVATE_V4.iter().any(|&(network, length)| (bits ^ u32::from_be_bytes(network)) >> (32 - length) == 0)
    };
    match address {
        IpAddr::V4(address) => public_v4(address.to_bits()),
        IpAddr::V6(address) => match address.segments() {
            // NAT64 and 6to4 lead to the IPv4 address that they hold.
            [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
                public_v4(u32::from(high) << 16 | u32::from(low))
            }
            // Teredo and other protocol assignments, and documentation.
            [0x2001, 0..0x200 | 0xdb8, ..] => false,
            [first, ..] => (0x2000..0x3fff).contains(&first),
        },
    }
}

pub fn refusal(server: &str) -> Error {
    Error::new(ErrorKind::Permission, format!("{server} is at a private address"))
        .remedy("If it is meant to be on your own network, set `allow_private = true` under [network].")
}

/// A name has no address that may be used.
#[derive(Debug)]
pub struct OnlyPrivate;

impl fmt::Display for OnlyPrivate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the name has only private addresses")
    }
}

impl std::error::Error for OnlyPrivate {}

pub struct Resolver {
    pub allow_private: bool,
}

impl Resolve for Resolver {
    fn resolve(&self, name: Name) -> Resolving {
        let allow_private = self.allow_private;
        Box::pin(async move {
            // Plain HTTP is allowed to this name, so DNS has no say in where it leads.
            let addresses = if name.as_str() == LOCALHOST {
                vec![(Ipv4Addr::LOCALHOST, 0).into(), (Ipv6Addr::LOCALHOST, 0).into()]
            } else {
                screen(tokio::net::lookup_host((name.as_str(), 0)).await?.collect(), allow_private)?
            };
            Ok(Box::new(addresses.into_iter()) as Addrs)
        })
    }
}

fn screen(mut addresses: Vec<SocketAddr>, allow_private: bool) -> Result<Vec<SocketAddr>, OnlyPrivate> {
    addresses.retain(|address| allow_private || is_public(address.ip()));
    if addresses.is_empty() { Err(OnlyPrivate) } else { Ok(addresses) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_open_internet_is_public() {
        let private = "0.0.0.0 10.1.2.3 100.100.100.200 127.0.0.1 168.63.129.16 169.254.169.254 172.31.255.255 \
            192.0.0.192 192.168.1.1 198.19.0.1 224.0.0.1 255.255.255.255 :: ::1 ::ffff:10.0.0.1 ::ffff:8.8.8.8 \
            ::10.0.0.1 64:ff9b::a9fe:a9fe 2002:7f00:1:: 2001::1 fd00:ec2::254 fe80::1 fec0::1 ff02::1";
        for text in private.split_whitespace() {
            assert!(!is_public(text.parse().unwrap()), "{text}");
        }
        for text in "8.8.8.8 100.128.0.1 172.32.0.1 223.255.255.1 2001:4860:4860::8888 64:ff9b::808:808".split(' ') {
            assert!(is_public(text.parse().unwrap()), "{text}");
        }
    }

    #[test]
    fn a_name_keeps_only_its_public_addresses_unless_private_ones_are_allowed() {
        let [private, public] = ["10.0.0.1:0", "8.8.8.8:0"].map(|text| text.parse::<SocketAddr>().unwrap());
        assert_eq!(screen(vec![private, public], false).unwrap(), [public]);
        assert!(screen(vec![private], false).is_err());
        assert_eq!(screen(vec![private], true).unwrap(), [private]);
    }
}
