//! Where on the network a request may go.

use crate::parsed_setting;
use std::fmt;
use std::str::FromStr;
use url::{Host, Url};

parsed_setting!(Origin: "string");

/// A scheme, a host and a port. A host of `*.example.org` stands for every name under that domain.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin {
    https: bool,
    host: Host,
    port: u16,
    subdomains: bool,
}

impl Origin {
    /// The origin of an `http` or `https` URL. One with credentials has none: they disguise the host.
    pub fn of(url: &Url) -> Option<Self> {
        if !matches!(url.scheme(), "http" | "https") || !url.username().is_empty() || url.password().is_some() {
            return None;
        }
        let (host, port) = (url.host()?.to_owned(), url.port_or_known_default()?);
        let has_wildcard = matches!(&host, Host::Domain(name) if name.contains('*'));
        (!has_wildcard).then(|| Self { https: url.scheme() == "https", host, port, subdomains: false })
    }

    /// Whether this pattern takes in the exact origin `other`.
    pub fn covers(&self, other: &Self) -> bool {
        let hosts_match = match (self.subdomains, &self.host, &other.host) {
            (true, Host::Domain(parent), Host::Domain(name)) => {
                name.strip_suffix(parent).and_then(|rest| rest.strip_suffix('.')).is_some_and(|rest| !rest.is_empty())
            }
            (subdomains, ours, theirs) => !subdomains && ours == theirs,
        };
        hosts_match && self.https == other.https && self.port == other.port
    }

    /// The exact origin at `host` that this pattern takes in, if there is one.
    pub fn at_host(&self, host: &Host) -> Option<Self> {
        let exact = Self { host: host.clone(), subdomains: false, ..*self };
        self.covers(&exact).then_some(exact)
    }

    pub fn host(&self) -> &Host {
        &self.host
    }

    pub fn is_https(&self) -> bool {
        self.https
    }

    pub fn is_wildcard(&self) -> bool {
        self.subdomains
    }

    pub fn is_loopback(&self) -> bool {
        match &self.host {
            Host::Domain(name) => name == "localhost",
            Host::Ipv4(address) => address.is_loopback(),
            Host::Ipv6(address) => address.is_loopback(),
        }
    }
}

impl FromStr for Origin {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let wrong = |why: &str| format!("`{text}` is not an origin: {why}");
        let (scheme, rest) =
            text.trim().split_once("://").ok_or_else(|| wrong("write it like \"https://api.example.com\""))?;
        let (subdomains, rest) = rest.strip_prefix("*.").map_or((false, rest), |rest| (true, rest));
        if rest.contains('*') {
            return Err(wrong("`*` can only stand for subdomains, as in \"https://*.example.com\""));
        }
        let url = Url::parse(&format!("{scheme}://{rest}")).map_err(|error| wrong(&error.to_string()))?;
        let origin = Self::of(&url).ok_or_else(|| wrong("it must be http or https, with no user or password"))?;
        if subdomains && !matches!(origin.host, Host::Domain(_)) {
            return Err(wrong("an address has no subdomains"));
        }
        let origin = Self { subdomains, ..origin };
        if url.path() != "/" || url.query().is_some() || url.fragment().is_some() {
            return Err(wrong(&format!("paths cannot be granted; write \"{origin}\"")));
        }
        Ok(origin)
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (scheme, usual_port) = if self.https { ("https", 443) } else { ("http", 80) };
        write!(f, "{scheme}://{}{}", if self.subdomains { "*." } else { "" }, self.host)?;
        if self.port == usual_port { Ok(()) } else { write!(f, ":{}", self.port) }
    }
}

/// Parses a URL whose replies nobody on the way can forge.
pub fn trusted_url(text: &str) -> anyhow::Result<Url> {
    let is_safe = |url: &Url| Origin::of(url).is_some_and(|origin| origin.is_https() || origin.is_loopback());
    let url = Url::parse(text).ok().filter(is_safe);
    url.ok_or_else(|| anyhow::anyhow!("it must be an https URL, or one on loopback, with no password in it"))
}
