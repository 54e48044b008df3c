//! The issuer's public keys: fetched on first use, again as they age, and when a token names a new one.

use crate::config::{OAuth, Outbound};
use crate::outbound::{self, download};
use anyhow::{Context, Result, bail, ensure};
use jsonwebtoken::jwk::{Jwk, PublicKeyUse};
use jsonwebtoken::{DecodingKey, Header};
use parking_lot::Mutex;
use reqwest::Client;
use serde::Deserialize;
use serde_json::Value;
use std::sync::Arc;
use std::time::{Duration, Instant};
use toolcell_core::trusted_url;
use url::Url;

/// After this a key that the issuer has withdrawn stops working. The issuer can ask for less, by `Cache-Control`.
const FRESH: Duration = Duration::from_secs(300);
/// How long the last keys serve while the issuer is down.
const USABLE: Duration = Duration::from_secs(31200);
/// Anyone can name an unknown key, so fetches are at least this far apart.
const PAUSE: Duration = Duration::from_secs(3);
/// For this long after a fetch has failed, no request that a known key fits waits for the next.
const OUTAGE: Duration = Duration::from_secs(30);
const PATIENCE: Duration = Duration::from_secs(5);
const MAX_DOCUMENT: usize = 1 << 20;

#[derive(Clone)]
pub(super) struct Keys {
    source: Arc<Source>,
    /// When the last fetch ended. It is held during one.
    turn: Arc<tokio::sync::Mutex<Option<Instant>>>,
}

struct Source {
    way_out: Outbound,
    issuer: String,
    url: Option<Url>,
    known: Mutex<Option<KeySet>>,
    last_failure: Mutex<Option<Instant>>,
}

struct KeySet {
    keys: Vec<Key>,
    fetched: Instant,
    fresh_for: Duration,
}

struct Key {
    id: Option<String>,
    key: DecodingKey,
}

impl Keys {
    pub(super) fn new(settings: &OAuth, way_out: &Outbound) -> Self {
        let source = Source {
            way_out: way_out.clone(),
            issuer: settings.issuer.clone(),
            url: settings.jwks_url.clone(),
            known: None.into(),
            last_failure: None.into(),
        };
        Self { source: source.into(), turn: Arc::default() }
    }

    pub(super) fn are_for(&self, settings: &OAuth, way_out: &Outbound) -> bool {
        (&self.source.issuer, &self.source.url, &self.source.way_out) == (&settings.issuer, &settings.jwks_url, way_out)
    }

    /// The keys that may have signed a token. `None` if the issuer's keys are not known.
    pub(super) async fn matching(&self, header: &Header) -> Option<Vec<DecodingKey>> {
        let found = self.source.find(header);
        match found.filter(|(_, keys)| !keys.is_empty()) {
            Some((true, keys)) => return Some(keys),
            Some((false, keys)) if self.source.last_failure.lock().is_some_and(|at| at.elapsed() < OUTAGE) => {
                if let Ok(turn) = self.turn.clone().try_lock_owned() {
                    tokio::spawn(self.source.clone().refresh(turn));
                }
                return Some(keys);
            }
            _ => {}
        }
        // The fetch has a task of its own, so that a client cannot abort the fetch by leaving.
        let _ = tokio::spawn(self.source.clone().refresh(self.turn.clone().lock_owned().await)).await;
        self.source.find(header).map(|(_, keys)| keys)
    }
}

impl Source {
    /// Gives the keys that fit, and whether they are fresh.
    fn find(&self, header: &Header) -> Option<(bool, Vec<DecodingKey>)> {
        let known = self.known.lock();
        let KeySet { keys, fetched, fresh_for } = known.as_ref().filter(|set| set.fetched.elapsed() < USABLE)?;
        let fits = |it: &&Key| (header.kid.is_none() || it.id == header.kid) && it.key.family() == header.alg.family();
        Some((fetched.elapsed() < *fresh_for, keys.iter().filter(fits).map(|it| it.key.clone()).collect()))
    }

    async fn refresh(self: Arc<Self>, mut last: tokio::sync::OwnedMutexGuard<Option<Instant>>) {
        if last.is_some_and(|last| last.elapsed() < PAUSE) {
            return;
        }
        let fetched = self.fetch().await;
        *self.last_failure.lock() = fetched.is_err().then(Instant::now);
        match fetched {
            Ok(set) => *self.known.lock() = Some(set),
            Err(error) => {
                let why = toolcell_core::text::line(&format!("{error:#}"), 1200);
                tracing::error!("cannot fetch the keys of {}: {why}; check `issuer` and `jwks-url`", self.issuer);
            }
        }
        *last = Some(Instant::now());
    }

    async fn fetch(&self) -> Result<KeySet> {
        let way_out = self.way_out.clone();
        let client = tokio::task::spawn_blocking(move || outbound::client(&way_out)).await??;
        let client = client.redirect(download::redirects()).timeout(PATIENCE).build()?;
        let url = match &self.url {
            Some(url) => url.clone(),
            None => self.discover(&client).await?,
        };
        let (set, max_age) = get(&client, url).await?;
        // Keys are read one by one, so that a key of a kind we do not know spoils no other.
        let keys =
            set["keys"].as_array().context("it has no `keys`")?.iter().filter_map(|key| Jwk::deserialize(key).ok());
        let keys = keys.filter(|key| matches!(key.common.public_key_use, None | Some(PublicKeyUse::Signature)));
        let keys = keys.filter_map(|jwk| Some(Key { key: DecodingKey::from_jwk(&jwk).ok()?, id: jwk.common.key_id }));
        Ok(KeySet {
            keys: keys.collect(),
            fetched: Instant::now(),
            fresh_for: max_age.unwrap_or(FRESH).clamp(PAUSE, FRESH),
        })
    }

    /// Tries each address that MCP lists: that of RFC 8414, and the two forms of OpenID Connect's.
    async fn discover(&self, client: &Client) -> Result<Url> {
        let issuer = Url::parse(&self.issuer)?;
        let path = issuer.path().trim_end_matches('/');
        let mut places = vec![
            format!("/.well-known/oauth-authorization-server{path}"),
            format!("/.well-known/openid-configuration{path}"),
            format!("{path}/.well-known/openid-configuration"),
        ];
        places.dedup();
        let mut failures = Vec::new();
        for place in places {
            let attempt = async {
                let (metadata, _) = get(client, issuer.join(&place)?).await?;
                ensure!(metadata["issuer"] == self.issuer, "it names the issuer {}", metadata["issuer"]);
                trusted_url(metadata["jwks_uri"].as_str().unwrap_or_default()).context("its `jwks_uri`")
            };
            match attempt.await {
                Ok(url) => return Ok(url),
                Err(error) => failures.push(format!("{place}: {error:#}")),
            }
        }
        bail!("{}", failures.join("; "))
    }
}

/// Gives a document and its `max-age`.
async fn get(client: &Client, url: Url) -> Result<(Value, Option<Duration>)> {
    let response = client.get(url).send().await.and_then(reqwest::Response::error_for_status);
    let response = response.map_err(reqwest::Error::without_url)?;
    let directives = response.headers().get(http::header::CACHE_CONTROL).and_then(|value| value.to_str().ok());
    let max_age =
        directives.unwrap_or_default().split(',').find_map(|it| it.trim().strip_prefix("max-age=")?.parse().ok());
    let bytes = download::collect(response.bytes_stream(), MAX_DOCUMENT, |_| {}).await?;
    Ok((serde_json::from_slice(&bytes.context("the document is too long")?)?, max_age.map(Duration::from_secs)))
}
