//! `[auth]`: who may come in over HTTP, and what each may use.

use super::file::{At, Source, parsed_setting};
use super::{ComponentName, Origin, Secret, trusted_url};
use anyhow::{Context, Result, ensure};
use jsonwebtoken::Algorithm;
use schemars::JsonSchema;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::str::FromStr;
use url::Url;

/// Who may come in over HTTP.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Auth")]
pub(super) struct Section {
    tokens: Vec<At<TokenEntry>>,
    oauth: Option<At<OAuthEntry>>,
}

/// A named bearer token.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct TokenEntry {
    /// The caller's name in logs. Its stored data hangs on it.
    name: String,
    from_env: Option<String>,
    from_file: Option<PathBuf>,
    /// What it may use, as "component/tool" or "component/*" (default: everything).
    allow: Option<Vec<Allow>>,
}

/// Accept JWT access tokens of an OAuth authorization server.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct OAuthEntry {
    /// The `iss` of its tokens.
    issuer: String,
    /// The public URL of this server's /mcp.
    resource: String,
    /// The `aud` of its tokens (default: the resource).
    audience: Option<String>,
    /// Where its keys are (default: from the issuer's metadata).
    jwks_url: Option<String>,
    /// Signature algorithms (default RS256 and ES256).
    algorithms: Option<Vec<String>>,
    /// Scopes that every token must have.
    #[serde(default)]
    required_scopes: Vec<String>,
    /// What each scope allows (default: any valid token may use everything).
    #[serde(default)]
    scopes: BTreeMap<String, Vec<Allow>>,
}

#[derive(Clone)]
pub struct Auth {
    pub tokens: Vec<Token>,
    pub oauth: Option<OAuth>,
}

#[derive(Clone)]
pub struct Token {
    pub name: String,
    pub secret: Secret,
    pub allow: Option<Vec<Allow>>,
}

#[derive(Clone)]
pub struct OAuth {
    pub issuer: String,
    pub resource: Url,
    pub audience: String,
    pub jwks_url: Option<Url>,
    pub algorithms: Vec<Algorithm>,
    pub required_scopes: Vec<String>,
    pub scopes: BTreeMap<String, Vec<Allow>>,
}

impl Auth {
    pub fn is_on(&self) -> bool {
        !self.tokens.is_empty() || self.oauth.is_some()
    }
}

impl Section {
    pub(super) fn resolve(&self, source: &Source, files: &mut Vec<PathBuf>) -> Result<Auth> {
        let mut tokens: Vec<Token> = Vec::new();
        for entry in &self.tokens {
            let token = source.within(entry, |TokenEntry { name, from_env, from_file, allow }| {
                let secret = Secret::read(from_env.as_deref(), from_file.as_deref(), source, files)?;
                ensure!(!name.is_empty(), "a token needs a name");
                let twin = tokens.iter().find(|other| other.secret == secret).map(|other| &other.name);
                ensure!(twin.is_none(), "`{name}` has the same value as another token; give each its own");
                Ok(Token { name: name.clone(), secret, allow: allow.clone() })
            })?;
            tokens.push(token);
        }
        let oauth = self.oauth.as_ref().map(|entry| source.within(entry, OAuthEntry::resolve)).transpose()?;
        Ok(Auth { tokens, oauth })
    }
}

impl OAuthEntry {
    fn resolve(&self) -> Result<OAuth> {
        trusted_url(&self.issuer).context("`issuer`")?;
        let algorithm = |name: &String| {
            let algorithm = name.parse().ok().filter(|_| !name.starts_with("HS"));
            algorithm.with_context(|| {
                format!("`{name}` is no public-key algorithm; use RS256, PS256, ES256, EdDSA or their kin")
            })
        };
        let algorithms = match &self.algorithms {
            Some(names) => names.iter().map(algorithm).collect::<Result<_>>()?,
            None => vec![Algorithm::RS256, Algorithm::ES256],
        };
        for scope in self.required_scopes.iter().chain(self.scopes.keys()) {
            // RFC 6749, 3.3. They are quoted in a header.
            let is_legal =
                !scope.is_empty() && scope.bytes().all(|byte| byte.is_ascii_graphic() && !b"\"\\".contains(&byte));
            ensure!(is_legal, "`{scope}` is not a scope: it may hold no space, quote or backslash");
        }
        let resource = Url::parse(&self.resource).ok().filter(|url| Origin::of(url).is_some());
        Ok(OAuth {
            issuer: self.issuer.clone(),
            resource: resource.context("`resource` must be this server's URL, like \"https://mcp.example.com/mcp\"")?,
            audience: self.audience.clone().unwrap_or_else(|| self.resource.clone()),
            jwks_url: self.jwks_url.as_deref().map(trusted_url).transpose().context("`jwks-url`")?,
            algorithms,
            required_scopes: self.required_scopes.clone(),
            scopes: self.scopes.clone(),
        })
    }
}

parsed_setting!(Allow: "string");

/// `component/item`, where either part may be `*`.
#[derive(Clone, Debug)]
pub struct Allow {
    pub component: Option<ComponentName>,
    item: Option<String>,
}

impl Allow {
    pub fn matches(&self, component: &ComponentName, item: &str) -> bool {
        self.component.as_ref().is_none_or(|name| name == component)
            && self.item.as_ref().is_none_or(|name| name == item)
    }
}

impl FromStr for Allow {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_part = |part: &str| part == "*" || !(part.is_empty() || part.contains('*'));
        let parts = if text == "*" { Some(("*", "*")) } else { text.split_once('/') };
        let (component, item) = parts
            .filter(|(component, item)| is_part(component) && is_part(item))
            .ok_or_else(|| format!("`{text}` must be like \"weather/forecast\", \"weather/*\" or \"*\""))?;
        Ok(Self {
            component: (component != "*").then(|| ComponentName::from_key(component)),
            item: (item != "*").then(|| item.to_owned()),
        })
    }
}
