//! `[outbound]`: the proxy that requests go through, and the authorities whose certificates are trusted.

use super::file::{At, Source, read_text};
use super::secret::Value;
use anyhow::{Context, Result, ensure};
use rustls::RootCertStore;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use schemars::JsonSchema;
use serde::Deserialize;
use std::path::{Path, PathBuf};
use toolcell_core::Secret;
use url::Url;

/// The way out, for the requests of guests and for the host's own.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(rename = "Outbound")]
pub(super) struct Section {
    /// An HTTP proxy, like "http://proxy.example:3128". It may hold a user and a password.
    proxy: Option<At<Value>>,
    /// Domains, addresses and networks that are reached without the proxy, as loopback always is.
    no_proxy: Option<At<Hosts>>,
    /// A PEM file of certificate authorities to trust beside the machine's.
    ca_file: Option<At<PathBuf>>,
}

/// A list, or one text with commas as in the variable `NO_PROXY`.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a list like [\"corp.example\", \"10.0.0.0/8\"]")]
enum Hosts {
    Joined(String),
    List(Vec<String>),
}

#[derive(Clone, Default, PartialEq)]
pub struct Outbound {
    /// The proxy's URL, which may hold a password.
    pub proxy: Option<Secret>,
    pub no_proxy: Vec<String>,
    pub authorities: Vec<CertificateDer<'static>>,
    pub(super) ca_file: Option<PathBuf>,
}

impl Section {
    pub(super) fn resolve(&self, source: &Source) -> Result<Outbound> {
        let proxy = |value| source.within(value, |value: &Value| check_proxy(value.read(source)?));
        let authorities = |path| source.within(path, |path: &PathBuf| read_certificates(&source.resolve(path)));
        Ok(Outbound {
            proxy: self.proxy.as_ref().map(proxy).transpose()?,
            no_proxy: self.no_proxy.as_ref().map_or(Ok(Vec::new()), |hosts| source.within(hosts, Hosts::resolve))?,
            authorities: self.ca_file.as_ref().map_or(Ok(Vec::new()), authorities)?,
            ca_file: self.ca_file.as_ref().map(|path| source.resolve(path.get())),
        })
    }
}

fn check_proxy(url: Secret) -> Result<Secret> {
    let is_usable =
        Url::parse(url.expose()).is_ok_and(|url| matches!(url.scheme(), "http" | "https") && url.path() == "/");
    ensure!(is_usable, "`proxy` must be like \"http://proxy.example:3128\"; SOCKS and PAC files are not supported");
    Ok(url)
}

impl Hosts {
    fn resolve(&self) -> Result<Vec<String>> {
        let texts = match self {
            Self::Joined(text) => std::slice::from_ref(text),
            Self::List(texts) => texts,
        };
        let entries = texts.iter().flat_map(|text| text.split([',', ';', ' '])).filter(|entry| !entry.is_empty());
        let check = |entry: &str| {
            // A domain covers the names under it anyway.
            let entry = entry.strip_prefix("*.").unwrap_or(entry);
            let (host, bits) = entry.split_once('/').map_or((entry, None), |(host, bits)| (host, Some(bits)));
            let is_network = host.parse::<std::net::IpAddr>().is_ok() && bits.is_none_or(|it| it.parse::<u8>().is_ok());
            let is_domain = entry.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte));
            let remedy = "write a domain, an address or a network like \"10.0.0.0/8\", with no scheme or port";
            ensure!(entry == "*" || is_network || is_domain, "`{entry}` cannot be in `no-proxy`; {remedy}");
            Ok(entry.to_owned())
        };
        entries.map(check).collect()
    }
}

pub(crate) fn read_certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let read = || {
        let certificates: Vec<_> =
            CertificateDer::pem_slice_iter(read_text(path)?.as_bytes()).collect::<Result<_, _>>()?;
        ensure!(!certificates.is_empty(), "it has no line BEGIN CERTIFICATE");
        certificates.iter().try_for_each(|certificate| RootCertStore::empty().add(certificate.clone()))?;
        Ok(certificates)
    };
    let remedy = "`openssl x509 -inform der` makes one from a binary .cer";
    read().with_context(|| format!("cannot read {} as a PEM file of certificates ({remedy})", path.display()))
}
