//! Who is calling (RFC 6750).

use super::error::AuthError;
use super::oauth::ResourceServer;
use crate::config::Auth;
use crate::config::Caller;
use crate::front::http::rejection::Rejection;
use aws_lc_rs::constant_time::verify_slices_are_equal;
use aws_lc_rs::digest::{Digest, SHA256, digest};
use http::{HeaderMap, StatusCode, header};
use std::sync::Arc;

pub(in crate::front::http) struct Authenticator {
    /// Everyone is this caller if authentication is off.
    anonymous: Option<Arc<Caller>>,
    /// Tokens are kept as digests, so that a comparison does not give away a token's length.
    tokens: Vec<(Digest, Arc<Caller>)>,
    oauth: Option<ResourceServer>,
}

impl Authenticator {
    pub(in crate::front::http) fn new(auth: Auth) -> anyhow::Result<Self> {
        let anonymous = (!auth.is_on()).then(Caller::anonymous);
        let tokens = auth.tokens.into_iter().map(|token| {
            let caller = Caller { id: Some(format!("token:{}", token.name).into()), allow: token.allow };
            (digest(&SHA256, token.secret.expose().as_bytes()), Arc::new(caller))
        });
        Ok(Self { anonymous, tokens: tokens.collect(), oauth: auth.oauth.map(ResourceServer::new).transpose()? })
    }

    pub(in crate::front::http) async fn authenticate(&self, headers: &HeaderMap) -> Result<Arc<Caller>, Rejection> {
        match &self.anonymous {
            Some(anonymous) => Ok(anonymous.clone()),
            None => self.identify(headers).await.map_err(|failure| self.challenge(failure)),
        }
    }

    /// The document of RFC 9728, if there is an issuer.
    pub(in crate::front::http) fn metadata(&self) -> Option<serde_json::Value> {
        self.oauth.as_ref().map(ResourceServer::metadata)
    }

    async fn identify(&self, headers: &HeaderMap) -> Result<Arc<Caller>, AuthError> {
        let token = bearer(headers)?;
        let offered = digest(&SHA256, token.as_bytes());
        let is_offered = |(known, _): &&(Digest, _)| verify_slices_are_equal(known.as_ref(), offered.as_ref()).is_ok();
        // All are compared, so that the time taken does not say which one matched.
        let named = self.tokens.iter().filter(is_offered).fold(None, |_, (_, caller)| Some(caller));
        match (named, &self.oauth) {
            (Some(caller), _) => Ok(caller.clone()),
            (None, Some(oauth)) => Box::pin(oauth.identify(token)).await.map(Arc::new),
            (None, None) => Err(AuthError::Invalid("the token is not known")),
        }
    }

    fn challenge(&self, failure: AuthError) -> Rejection {
        const HOW: &str = "send one header `Authorization: Bearer TOKEN`";
        let (status, error, why) = match failure {
            AuthError::Absent => (StatusCode::UNAUTHORIZED, None, HOW),
            AuthError::Malformed => (StatusCode::BAD_REQUEST, Some("invalid_request"), HOW),
            AuthError::Invalid(why) => (StatusCode::UNAUTHORIZED, Some("invalid_token"), why),
            AuthError::LacksScope => (StatusCode::FORBIDDEN, Some("insufficient_scope"), "the token lacks a scope"),
            AuthError::Unchecked => return Rejection::NoKeys,
        };
        tracing::debug!("refused a request's credentials: {why}");
        let mut challenge = r#"Bearer realm="toolcell""#.to_owned();
        challenge.extend(error.map(|error| format!(r#", error="{error}", error_description="{why}""#)));
        challenge.extend(self.oauth.as_ref().map(ResourceServer::challenge));
        Rejection::Credentials { status, why, challenge }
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
