//! The origins that a component may reach, and the secrets that the host adds for them.

use anyhow::{Context, Result, ensure};
use http::{HeaderName, HeaderValue};
use schemars::JsonSchema;
use serde::Deserialize;
use toolcell_core::{Origin, Secret};

/// A shorter secret would be masked wherever its few letters happen to stand.
const MIN_SECRET: usize = 4;

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct HttpGrant {
    pub origin: Origin,
    /// Whether its name may resolve to a private or loopback address.
    #[serde(default)]
    pub private: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SecretHeader {
    pub origin: Origin,
    pub name: HeaderName,
    /// With its prefix.
    pub value: HeaderValue,
    pub secret: Secret,
}

impl SecretHeader {
    /// Refuses a secret that would go where `grants` do not reach, or over the internet in the clear.
    pub(crate) fn new(
        grants: &[HttpGrant],
        origin: Origin,
        header: &str,
        prefix: &str,
        secret: Secret,
    ) -> Result<Self> {
        ensure!(!origin.is_wildcard(), "a secret goes to one origin; name it without `*`");
        let grant = grants.iter().filter(|grant| grant.origin.covers(&origin)).max_by_key(|grant| grant.private);
        let grant = grant.with_context(|| format!("{origin} is not granted; add it to this component's `http`"))?;
        let is_private_address = match origin.host() {
            url::Host::Ipv4(address) => address.is_private(),
            url::Host::Ipv6(address) => address.is_unique_local(),
            url::Host::Domain(_) => false,
        };
        let stays_inside = grant.private || is_private_address || origin.is_loopback();
        ensure!(origin.is_https() || stays_inside, "the secret would cross the internet in the clear; use https");
        let name = header.parse().ok().with_context(|| format!("`{header}` is not a header name"))?;
        ensure!(secret.expose().len() >= MIN_SECRET, "a secret needs at least {MIN_SECRET} characters");
        let value = HeaderValue::try_from(format!("{prefix}{}", secret.expose())).ok();
        let mut value = value.context("the secret or its prefix holds a line break or a control character")?;
        value.set_sensitive(true);
        Ok(Self { origin, name, value, secret })
    }
}
