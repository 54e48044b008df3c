//! Which addresses a grant lets a request reach.

use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use toolcell_core::{Lacking, Origin, Remedy};
use url::Host;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Class {
    Public,
    Loopback,
    Private,
    /// Link-local, cloud metadata, multicast, unspecified and reserved.
    Never,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reach {
    Public,
    /// The grant names `localhost`.
    Loopback,
    /// The grant names the address, or is marked `private`.
    Private,
}

impl Reach {
    /// `None` if the origin is an address that nothing may reach.
    pub(super) fn of(origin: &Origin, private: bool) -> Option<Self> {
        let named = |address| (classify(address) != Class::Never).then_some(Self::Private);
        match origin.host() {
            Host::Ipv4(address) => named(IpAddr::V4(*address)),
            Host::Ipv6(address) => named(IpAddr::V6(*address)),
            Host::Domain(_) if private => Some(Self::Private),
            Host::Domain(_) if origin.is_loopback() => Some(Self::Loopback),
            Host::Domain(_) => Some(Self::Public),
        }
    }

    pub(super) fn allows(self, address: IpAddr) -> bool {
        match self {
            Self::Public => classify(address) == Class::Public,
            Self::Loopback => classify(address) == Class::Loopback,
            Self::Private => classify(address) != Class::Never,
        }
    }
}

fn classify(address: IpAddr) -> Class {
    match address {
        IpAddr::V4(address) => classify_v4(address),
        IpAddr::V6(address) => classify_v6(address),
    }
}

/// After the IANA registry of special-purpose addresses (RFC 6890).
fn classify_v4(address: Ipv4Addr) -> Class {
    match address.octets() {
        // The last two are the metadata services of Alibaba and Azure.
        [0 | 224.., ..] | [169, 254, ..] | [192, 0, 0, _] | [100, 100, 100, 200] | [168, 63, 129, 16] => Class::Never,
        [127, ..] => Class::Loopback,
        [100, 64..=127, ..] | [198, 18..=19, ..] => Class::Private,
        _ if address.is_private() || address.is_documentation() => Class::Private,
        _ => Class::Public,
    }
}

fn classify_v6(address: Ipv6Addr) -> Class {
    let embedded = |high: u16, low: u16| classify_v4(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)));
    match address.segments() {
        [0, 0, 0, 0, 0, 0, 0, 1] => Class::Loopback,
        // IPv4 inside: mapped, NAT64 and 6to4.
        [0, 0, 0, 0, 0, 0xffff, high, low] | [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
            embedded(high, low)
        }
        // The metadata services of AWS and Google, and Teredo, whose IPv4 address is disguised.
        [0xfd00, 0xec2, ..] | [0xfd20, 0xce, 0, 0, 0, 0, 0, 0x254] | [0x2001, 0, ..] => Class::Never,
        [0xfc00..=0xfdff | 0xfec0..=0xfeff, ..] | [0x2001, 0xdb8, ..] => Class::Private,
        [0x2000..=0x3fff, ..] => Class::Public,
        _ => Class::Never,
    }
}

#[derive(Debug, thiserror::Error)]
#[error("the name resolves only to addresses that the grant does not reach")]
pub(super) struct Prohibited {
    /// Whether `private = true` would help.
    pub(super) is_private: bool,
}

impl Prohibited {
    /// For a name that resolves to these addresses, of which the grant reaches none.
    pub(super) fn at(mut addresses: impl Iterator<Item = IpAddr>) -> Self {
        Self { is_private: addresses.any(|address| Reach::Private.allows(address)) }
    }

    pub(super) fn remedy(&self, origin: &Origin) -> Remedy {
        match self.is_private {
            true => Remedy::offer(Lacking::PrivateOrigin(origin.to_string())),
            false => Remedy::never("no grant reaches the addresses that this name resolves to"),
        }
    }
}

/// Resolves once and hands the client only the addresses that passed, so a name cannot be rebound
/// between the check and the connection.
pub(super) struct Vetted<R> {
    pub(super) reach: Reach,
    pub(super) resolver: R,
}

impl<R: Resolve> Resolve for Vetted<R> {
    fn resolve(&self, name: Name) -> Resolving {
        let (reach, found) = (self.reach, self.resolver.resolve(name));
        Box::pin(async move {
            let (allowed, refused): (Vec<_>, Vec<_>) = found.await?.partition(|address| reach.allows(address.ip()));
            if allowed.is_empty() {
                return Err(Prohibited::at(refused.iter().map(SocketAddr::ip)).into());
            }
            Ok(Box::new(allowed.into_iter()) as Addrs)
        })
    }
}

/// How a request goes whose host is at these addresses, as far as this machine can tell.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Route {
    Direct,
    Proxied,
}

impl Route {
    /// The proxy chooses among the addresses, so unlike in a direct request every one of them must pass.
    pub(super) fn by_addresses(reach: Reach, addresses: &[IpAddr]) -> Result<Self, Prohibited> {
        if addresses.iter().any(|address| classify(*address) == Class::Loopback) {
            return Ok(Self::Direct);
        }
        if addresses.iter().all(|address| reach.allows(*address)) {
            return Ok(Self::Proxied);
        }
        Err(Prohibited { is_private: addresses.iter().all(|address| Reach::Private.allows(*address)) })
    }
}

pub(super) struct System;

impl Resolve for System {
    fn resolve(&self, name: Name) -> Resolving {
        // A look-up cannot be cancelled, so slow names must not fill the pool of blocking threads.
        static LOOKUPS: tokio::sync::Semaphore = tokio::sync::Semaphore::const_new(64);
        Box::pin(async move {
            let permit = LOOKUPS.acquire().await?;
            let found = tokio::task::spawn_blocking(move || {
                let _permit = permit;
                std::net::ToSocketAddrs::to_socket_addrs(&(name.as_str(), 0))
            });
            Ok(Box::new(found.await??.collect::<Vec<SocketAddr>>().into_iter()) as Addrs)
        })
    }
}

/// These tests resolve and never connect.
#[cfg(test)]
mod tests {
    use super::*;

    const NEVER: [&str; 14] = [
        "169.254.169.254",
        "0.0.0.0",
        "224.0.0.1",
        "255.255.255.255",
        "100.100.100.200",
        "::",
        "fe80::1",
        "ff02::1",
        "::ffff:169.254.169.254",
        "64:ff9b::a9fe:a9fe",
        "2002:a9fe:a9fe::",
        "::169.254.169.254",
        "fd00:ec2::254",
        "2001::1",
    ];
    const PRIVATE: [&str; 8] = [
        "10.0.0.1",
        "172.31.0.1",
        "192.168.1.1",
        "100.64.0.1",
        "fd12::1",
        "::ffff:10.0.0.1",
        "2002:a00:1::",
        "64:ff9b::a00:1",
    ];
    const LOOPBACK: [&str; 4] = ["127.0.0.1", "127.9.9.9", "::1", "::ffff:127.0.0.1"];
    const PUBLIC: [&str; 3] = ["93.184.216.34", "172.32.0.1", "2606:2800:220:1::1"];

    struct Fixed(Vec<&'static str>);

    impl Resolve for Fixed {
        fn resolve(&self, _: Name) -> Resolving {
            let addresses: Vec<_> = self.0.iter().map(|text| SocketAddr::new(text.parse().unwrap(), 0)).collect();
            Box::pin(async { Ok(Box::new(addresses.into_iter()) as Addrs) })
        }
    }

    async fn passing(reach: Reach, addresses: &[&'static str]) -> Vec<IpAddr> {
        let found = Vetted { reach, resolver: Fixed(addresses.into()) }.resolve("example.org".parse().unwrap()).await;
        found.map(|found| found.map(|address| address.ip()).collect()).unwrap_or_default()
    }

    #[tokio::test]
    async fn a_name_reaches_only_the_addresses_of_its_grant() {
        let all = [&NEVER[..], &PRIVATE, &LOOPBACK, &PUBLIC].concat();
        let parsed = |addresses: &[&str]| addresses.iter().map(|text| text.parse().unwrap()).collect::<Vec<IpAddr>>();
        assert_eq!(passing(Reach::Public, &all).await, parsed(&PUBLIC));
        assert_eq!(passing(Reach::Loopback, &all).await, parsed(&LOOPBACK));
        assert_eq!(passing(Reach::Private, &all).await, parsed(&all[NEVER.len()..]));
        assert_eq!(passing(Reach::Private, &NEVER).await, parsed(&[]));
    }

    #[test]
    fn a_proxy_is_not_asked_for_a_name_that_resolves_here_to_what_the_grant_does_not_reach() {
        let route = |reach, addresses: &[&str]| {
            Route::by_addresses(reach, &addresses.iter().map(|text| text.parse().unwrap()).collect::<Vec<_>>()).ok()
        };
        assert_eq!(route(Reach::Public, &[]), Some(Route::Proxied));
        assert_eq!(route(Reach::Public, &PUBLIC), Some(Route::Proxied));
        assert_eq!(route(Reach::Private, &PRIVATE), Some(Route::Proxied));
        assert!(PRIVATE.iter().all(|address| route(Reach::Public, &[PUBLIC[0], address]).is_none()));
        assert!(NEVER.iter().all(|address| route(Reach::Private, &[PUBLIC[0], address]).is_none()));
        assert!(LOOPBACK.iter().all(|address| route(Reach::Private, &[address]) == Some(Route::Direct)));
    }

    #[test]
    fn naming_a_link_local_address_does_not_grant_it() {
        let reach = |origin: &str, private| Reach::of(&origin.parse().unwrap(), private);
        for origin in ["http://169.254.169.254", "http://0xa9fea9fe", "http://[::ffff:a9fe:a9fe]", "http://0"] {
            assert_eq!(reach(origin, true), None, "{origin}");
        }
        assert_eq!(reach("http://10.0.0.1", false), Some(Reach::Private));
        assert_eq!(reach("http://localhost:1", false), Some(Reach::Loopback));
        assert_eq!(reach("http://localhost.example.org", false), Some(Reach::Public));
    }
}
