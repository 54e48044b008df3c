//! The issuer's public keys: fetched on first use, again as they age, and when a token names a new one.

use crate::config::OAuth;
use anyhow::{Context, Result, ensure};
use jsonwebtoken::jwk::{Jwk, PublicKeyUse};
use jsonwebtoken::{DecodingKey, Header};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;
use std::sync::Arc;
use std::time::{Duration, Instant};
use url::Url;

/// After this a key that the issuer has withdrawn stops working.
const FRESH: Duration = Duration::from_secs(300);
/// How long the last keys serve while the issuer is down.
const USABLE: Duration = Duration::from_secs(3600);
/// Anyone can name an unknown key, so fetches are at least this far apart.
const PAUSE: Duration = Duration::from_secs(3);
const PATIENCE: Duration = Duration::from_secs(5);
const MAX_DOCUMENT: usize = 1 << 20;

pub(super) struct Keys {
    source: Arc<Source>,
    /// When the last fetch ended. It is held during one.
    turn: Arc<tokio::sync::Mutex<Option<Instant>>>,
}

struct Source {
    client: reqwest::Client,
    issuer: String,
    url: Option<Url>,
    known: Mutex<Option<(Instant, Vec<Key>)>>,
}

struct Key {
    id: Option<String>,
    key: DecodingKey,
}

impl Keys {
    pub(super) fn new(settings: &OAuth) -> Result<Self> {
        let client = crate::outbound::download::client().timeout(PATIENCE).build()?;
        let source =
            Source { client, issuer: settings.issuer.clone(), url: settings.jwks_url.clone(), known: None.into() };
        Ok(Self { source: source.into(), turn: Arc::default() })
    }

    /// The keys that may have signed a token. `None` if the issuer's keys are not known.
    pub(super) async fn matching(&self, header: &Header) -> Option<Vec<DecodingKey>> {
        let found = self.source.find(header);
        if let Some((age, keys)) = found.filter(|(_, keys)| !keys.is_empty()) {
            if age > FRESH
                && let Ok(turn) = self.turn.clone().try_lock_owned()
            {
                tokio::spawn(self.source.clone().refresh(turn));
            }
            return Some(keys);
        }
        // The fetch has a task of its own, so that a client cannot abort the fetch by leaving.
        let _ = tokio::spawn(self.source.clone().refresh(self.turn.clone().lock_owned().await)).await;
        self.source.find(header).map(|(_, keys)| keys)
    }
}

impl Source {
    fn find(&self, header: &Header) -> Option<(Duration, Vec<DecodingKey>)> {
        let known = self.known.lock();
        let (fetched, keys) = known.as_ref().filter(|(fetched, _)| fetched.elapsed() < USABLE)?;
        let fits = |it: &&Key| (header.kid.is_none() || it.id == header.kid) && it.key.family() == header.alg.family();
        Some((fetched.elapsed(), keys.iter().filter(fits).map(|it| it.key.clone()).collect()))
    }

    async fn refresh(self: Arc<Self>, mut last: tokio::sync::OwnedMutexGuard<Option<Instant>>) {
        if last.is_some_and(|last| last.elapsed() < PAUSE) {
            return;
        }
        match self.fetch().await {
            Ok(keys) => *self.known.lock() = Some((Instant::now(), keys)),
            Err(error) => {
                let why = crate::text::line(&format!("{error:#}"), 600);
                tracing::error!("cannot fetch the keys of {}: {why}; check `issuer` and `jwks-url`", self.issuer);
            }
        }
        *last = Some(Instant::now());
    }

    async fn fetch(&self) -> Result<Vec<Key>> {
        let url = match &self.url {
            Some(url) => url.clone(),
            None => self.discover().await?,
        };
        let set = self.get(url).await?;
        // Keys are read one by one, so that a key of a kind we do not know spoils no other.
        let keys =
            set["keys"].as_array().context("it has no `keys`")?.iter().filter_map(|key| Jwk::deserialize(key).ok());
        let keys = keys.filter(|key| matches!(key.common.public_key_use, None | Some(PublicKeyUse::Signature)));
        Ok(keys.filter_map(|jwk| Some(Key { key: DecodingKey::from_jwk(&jwk).ok()?, id: jwk.common.key_id })).collect())
    }

    /// Finds the keys by RFC 8414, or else as OpenID Connect does it.
    async fn discover(&self) -> Result<Url> {
        let issuer = Url::parse(&self.issuer)?;
        let path = issuer.path().trim_end_matches('/');
        let metadata = match self.get(issuer.join(&format!("/.well-known/oauth-authorization-server{path}"))?).await {
            Ok(metadata) => metadata,
            Err(_) => self.get(issuer.join(&format!("{path}/.well-known/openid-configuration"))?).await?,
        };
        ensure!(metadata["issuer"] == self.issuer, "its metadata names the issuer {}", metadata["issuer"]);
        crate::config::trusted_url(metadata["jwks_uri"].as_str().unwrap_or_default()).context("its `jwks_uri`")
    }

    async fn get(&self, url: Url) -> Result<Value> {
        let response = self.client.get(url).send().await?.error_for_status()?;
        let bytes = crate::outbound::download::collect(response.bytes_stream(), MAX_DOCUMENT, |_| {}).await?;
        Ok(serde_json::from_slice(&bytes.context("the document is too long")?)?)
    }
}
