//! `[auth]`: who may come in over HTTP, and what each may use.

use super::OAuth;
use super::file::{At, Source};
use super::oauth::OAuthEntry;
use super::secret::read_secret;
use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::Deserialize;
use std::path::PathBuf;
use toolcell_core::{Allow, Secret};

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

#[derive(Clone)]
pub struct Auth {
    pub tokens: Vec<Token>,
    pub oauth: Option<OAuth>,
    /// Whether callers must prove who they are. It stays so when the last token is gone, so no edit lets everyone in.
    pub(super) is_on: bool,
}

#[derive(Clone, PartialEq)]
pub struct Token {
    pub name: String,
    pub secret: Secret,
    pub allow: Option<Vec<Allow>>,
}

impl Auth {
    pub fn is_on(&self) -> bool {
        self.is_on
    }

    pub(crate) fn admits_nobody(&self) -> bool {
        self.is_on && self.tokens.is_empty() && self.oauth.is_none()
    }
}

impl Section {
    pub(super) fn resolve(&self, source: &Source, is_on: bool) -> Result<Auth> {
        let mut tokens: Vec<Token> = Vec::new();
        for entry in &self.tokens {
            let token = source.within(entry, |TokenEntry { name, from_env, from_file, allow }| {
                let secret = read_secret(from_env.as_deref(), from_file.as_deref(), source)?;
                ensure!(!name.is_empty(), "a token needs a name");

                Ok(Token { name: name.clone(), secret, allow: allow.clone() })
            })?;
            tokens.push(token);
        }
        for token in &tokens {
            let entries = tokens.iter().zip(&self.tokens).filter(|(other, _)| other.secret == token.secret);
            // Whichever of them stayed, the holders of the others would get its rights.
            if let [others @ .., last] = &entries.map(|(_, entry)| entry).collect::<Vec<_>>()[..]
                && !others.is_empty()
            {
                let why = format!("`{}` has the same value as another token; give each its own", last.get().name);
                return Err(source.conflict(last, others, &why));
            }
        }
        let oauth = self.oauth.as_ref().map(|entry| source.within(entry, OAuthEntry::resolve)).transpose()?;
        Ok(Auth { tokens, oauth, is_on })
    }
}

/// Whether the text has any token or issuer, be it a broken one.
pub(super) fn is_asked_for(config: &toml::Table) -> bool {
    let mut entries = config.get("auth").and_then(toml::Value::as_table).into_iter().flat_map(toml::Table::values);
    entries.any(|entry| !entry.as_array().is_some_and(Vec::is_empty))
}
