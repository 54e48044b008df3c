//! `[auth.oauth]`: whose access tokens are accepted, and what their claims allow.

use anyhow::{Context, Result, ensure};
use jsonwebtoken::Algorithm;
use schemars::JsonSchema;
use serde::Deserialize;
use std::collections::{BTreeMap, BTreeSet};
use toolcell_core::{Allow, Origin, trusted_url};
use url::Url;

/// What each value of one claim allows.
pub type Rights = BTreeMap<String, Vec<Allow>>;

/// Accept JWT access tokens of an OAuth authorization server.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct OAuthEntry {
    /// The `iss` of its tokens.
    issuer: String,
    /// The public URL of this server's /mcp.
    resource: String,
    /// The `aud` of its tokens (default: the resource).
    audience: Option<String>,
    /// Accept a token that has no `aud` if its `client_id` is one of these.
    #[serde(default)]
    client_ids: Vec<String>,
    /// Where its keys are (default: from the issuer's metadata).
    jwks_url: Option<String>,
    /// Signature algorithms (default RS256 and ES256).
    algorithms: Option<Vec<String>>,
    /// Scopes that every token must have.
    #[serde(default)]
    required_scopes: Vec<String>,
    /// Goes before scopes where clients are told to ask for them, and not where tokens are checked.
    #[serde(default)]
    scope_prefix: String,
    /// Ask for the required scopes first, and for one of `scopes` only when a call needs it.
    #[serde(default)]
    step_up: bool,
    /// What each scope allows. With none of the four tables, any valid token may use everything.
    #[serde(default)]
    scopes: Rights,
    /// What each of a token's `roles` allows.
    #[serde(default)]
    roles: Rights,
    /// What each of a token's `groups` allows.
    #[serde(default)]
    groups: Rights,
    /// What each of a token's `permissions` allows.
    #[serde(default)]
    permissions: Rights,
}

#[derive(Clone, PartialEq)]
pub struct OAuth {
    pub issuer: String,
    pub resource: Url,
    /// Clients ask for this very text as the audience, and a parsed URL gains a last slash.
    pub resource_as_written: String,
    pub audience: String,
    pub client_ids: Vec<String>,
    pub jwks_url: Option<Url>,
    pub algorithms: Vec<Algorithm>,
    pub required_scopes: Vec<String>,
    pub scope_prefix: String,
    pub step_up: bool,
    pub scopes: Rights,
    pub roles: Rights,
    pub groups: Rights,
    pub permissions: Rights,
}

impl OAuth {
    /// These scopes as a client must ask the issuer for them, in order and each once.
    pub fn advertised<'a>(&self, scopes: impl Iterator<Item = &'a String>) -> Vec<String> {
        BTreeSet::from_iter(scopes).into_iter().map(|scope| format!("{}{scope}", self.scope_prefix)).collect()
    }
}

impl OAuthEntry {
    pub(super) fn resolve(&self) -> Result<OAuth> {
        trusted_url(&self.issuer).context("`issuer`")?;
        let algorithms = match &self.algorithms {
            Some(names) => names.iter().map(|name| algorithm(name)).collect::<Result<_>>()?,
            None => vec![Algorithm::RS256, Algorithm::ES256],
        };
        ensure!(fits_in_a_scope(&self.scope_prefix), "`scope-prefix` may hold no space, quote or backslash");
        for scope in self.required_scopes.iter().chain(self.scopes.keys()) {
            let is_legal = !scope.is_empty() && fits_in_a_scope(scope);
            ensure!(is_legal, "`{scope}` is not a scope: it may hold no space, quote or backslash");
        }
        ensure!(!self.step_up || !self.scopes.is_empty(), "`step-up` needs a table of `scopes` to step up to");
        let resource = Url::parse(&self.resource).ok().filter(|url| Origin::of(url).is_some());
        Ok(OAuth {
            issuer: self.issuer.clone(),
            resource: resource.context("`resource` must be this server's URL, like \"https://mcp.example.com/mcp\"")?,
            resource_as_written: self.resource.clone(),
            audience: self.audience.clone().unwrap_or_else(|| self.resource.clone()),
            client_ids: self.client_ids.clone(),
            jwks_url: self.jwks_url.as_deref().map(trusted_url).transpose().context("`jwks-url`")?,
            algorithms,
            required_scopes: self.required_scopes.clone(),
            scope_prefix: self.scope_prefix.clone(),
            step_up: self.step_up,
            scopes: self.scopes.clone(),
            roles: self.roles.clone(),
            groups: self.groups.clone(),
            permissions: self.permissions.clone(),
        })
    }
}

fn algorithm(name: &str) -> Result<Algorithm> {
    let algorithm = name.parse().ok().filter(|_| !name.starts_with("HS"));
    algorithm
        .with_context(|| format!("`{name}` is no public-key algorithm; use RS256, PS256, ES256, EdDSA or their kin"))
}

/// Scopes are quoted in a header, so RFC 6749, 3.3 allows only these characters.
fn fits_in_a_scope(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_graphic() && !b"\"\\".contains(&byte))
}
