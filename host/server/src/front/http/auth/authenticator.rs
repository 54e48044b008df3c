//! Who is calling (RFC 6750).

use super::credential::{Credential, Standing};
use super::error::{AuthError, Reason};
use super::rules::Rules;
use crate::config::{Caller, Config};
use crate::front::http::rejection::Rejection;
use http::request::Parts;
use http::{HeaderMap, StatusCode, header};
use parking_lot::{Mutex, RwLock};
use std::sync::Arc;
use std::time::Duration;
use toolcell_core::{RateLimiter, text};

/// Anyone can fail to log in, so the log takes this many failures at once and then one in each interval.
const LOG_BURST: u32 = 30;
const LOG_INTERVAL: Duration = Duration::from_secs(2);
const LACKS_SCOPE: &str = "the token lacks a scope";

type Identify = Box<dyn Fn(&Parts) -> Option<Caller> + Send + Sync>;

pub(in crate::front::http) struct Authenticator {
    /// A program that embeds the server decides alone, and then there are no rules.
    embedder: Option<Identify>,
    rules: RwLock<Arc<Rules>>,
    failures: Mutex<FailureLog>,
}

#[derive(Default)]
struct FailureLog {
    rate: RateLimiter,
    unlogged: usize,
}

impl Authenticator {
    pub(in crate::front::http) fn new(config: &Config) -> Self {
        let this =
            Self { embedder: None, rules: RwLock::new(Arc::new(Rules::open_to_all())), failures: Mutex::default() };
        this.follow(config);
        this
    }

    pub(in crate::front::http) fn by_embedder(identify: Identify) -> Self {
        Self { embedder: Some(identify), rules: RwLock::default(), failures: Mutex::default() }
    }

    pub(in crate::front::http) fn follow(&self, config: &Config) {
        let Some((_, auth)) = &config.listener else { return };
        let before = self.rules();
        let next = Arc::new(before.edited(auth, &config.outbound));
        *self.rules.write() = next.clone();
        before.withdraw_all_but(&next);
        if auth.admits_nobody() {
            tracing::warn!(
                "[auth] has no token or issuer left, so nobody can come in; restart toolcell to serve without authentication"
            );
        }
    }

    pub(in crate::front::http) async fn authenticate(&self, request: &Parts) -> Result<Arc<Credential>, Rejection> {
        if let Some(identify) = &self.embedder {
            let caller = Arc::new(identify(request).ok_or_else(|| self.refuse(AuthError::Absent))?);
            return Ok(Arc::new(Credential { caller, standing: Standing::new() }));
        }
        if let Some(anonymous) = &self.rules.read().anonymous {
            return Ok(anonymous.clone());
        }
        let identified = async { self.rules().identify(bearer(&request.headers)?).await };
        identified.await.map_err(|failure| self.refuse(failure))
    }

    /// The document of RFC 9728, if there is an issuer.
    pub(in crate::front::http) fn metadata(&self) -> Option<serde_json::Value> {
        self.rules().oauth.as_ref().map(|(server, _)| server.metadata())
    }

    /// Whether `host` is that of the URL which `[auth.oauth]` gives this server.
    pub(in crate::front::http) fn is_own_host(&self, host: &str) -> bool {
        let rules = self.rules.read();
        let own = rules.oauth.as_ref().and_then(|(server, _)| server.settings.resource.host_str());
        own.is_some_and(|own| own.eq_ignore_ascii_case(host))
    }

    /// The challenge for a call that a token with `scopes` could make.
    pub(in crate::front::http) fn step_up_challenge(&self, scopes: &str) -> String {
        self.challenge(Some(("insufficient_scope", LACKS_SCOPE)), Some(scopes))
    }

    fn rules(&self) -> Arc<Rules> {
        self.rules.read().clone()
    }

    fn refuse(&self, failure: AuthError) -> Rejection {
        let how = || Reason {
            public: "send one header `Authorization: Bearer TOKEN`",
            detail: "it has no such header".into(),
        };
        let (status, error, reason) = match failure {
            AuthError::Absent => (StatusCode::UNAUTHORIZED, None, how()),
            AuthError::Malformed => (StatusCode::BAD_REQUEST, Some("invalid_request"), how()),
            AuthError::Invalid(reason) => (StatusCode::UNAUTHORIZED, Some("invalid_token"), reason),
            AuthError::LacksScope(reason) => (StatusCode::FORBIDDEN, Some("insufficient_scope"), reason),
            AuthError::Unchecked => return Rejection::NoKeys,
        };
        match error {
            Some(_) => self.log(&reason),
            // Every login through an issuer starts with such a request.
            None => tracing::debug!("refused a request without credentials"),
        }
        let why = reason.public;
        Rejection::Credentials { status, why, challenge: self.challenge(error.map(|error| (error, why)), None) }
    }

    fn challenge(&self, error: Option<(&str, &str)>, scopes: Option<&str>) -> String {
        let mut challenge = r#"Bearer realm="toolcell""#.to_owned();
        challenge.extend(error.map(|(error, why)| format!(r#", error="{error}", error_description="{why}""#)));
        challenge.extend(self.rules().oauth.as_ref().map(|(server, _)| server.challenge(scopes)));
        challenge
    }

    fn log(&self, Reason { public, detail }: &Reason) {
        let failures = &mut *self.failures.lock();
        if failures.rate.admit(LOG_INTERVAL, LOG_BURST).is_err() {
            failures.unlogged += 1;
            return;
        }
        let unlogged = Some(std::mem::take(&mut failures.unlogged)).filter(|count| *count > 0);
        tracing::warn!(unlogged, "refused a login: {public}: {}", text::line(detail, 500));
    }
}

fn bearer(headers: &HeaderMap) -> Result<&str, AuthError> {
    let mut values = headers.get_all(header::AUTHORIZATION).into_iter();
    let value = values.next().ok_or(AuthError::Absent)?.to_str().map_err(|_| AuthError::Malformed)?;
    let (scheme, token) = value.split_once(' ').unwrap_or((value, ""));
    if !scheme.eq_ignore_ascii_case("bearer") {
        return Err(AuthError::Absent);
    }
    Some(token.trim()).filter(|token| !token.is_empty() && values.next().is_none()).ok_or(AuthError::Malformed)
}
