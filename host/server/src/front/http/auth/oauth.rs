//! An OAuth resource server: JWT access tokens (RFC 9068), and the metadata that leads to their issuer (RFC 9728).

use std::time::Duration;

use super::claims::Claims;
use super::error::AuthError;
use super::keys::Keys;
use crate::config::{Caller, OAuth, Outbound};
use jsonwebtoken::Validation;
use jsonwebtoken::errors::ErrorKind;
use serde_json::{Value, json};
use tokio::time::Instant;

pub(in crate::front::http) const METADATA_PATH: &str = "/.well-known/oauth-protected-resource";
/// The issuer's clock may be this many seconds off.
const LEEWAY: u64 = 30;

pub(super) struct ResourceServer {
    pub(super) settings: OAuth,
    keys: Keys,
}

impl ResourceServer {
    /// The keys that `before` has fetched are kept if they still apply, so that an edit does not need the issuer.
    pub(super) fn new(settings: OAuth, way_out: &Outbound, before: Option<&Self>) -> Self {
        let kept = before.map(|before| &before.keys).filter(|keys| keys.are_for(&settings, way_out));
        Self { keys: kept.cloned().unwrap_or_else(|| Keys::new(&settings, way_out)), settings }
    }

    pub(super) async fn identify(&self, token: &str) -> Result<Caller, AuthError> {
        let claims = self.verify(token).await?;
        let now = jsonwebtoken::get_current_timestamp() as f64;
        let left = claims.0["exp"].as_f64().unwrap_or(now) - now;
        // A token that has passed only by the leeway lasts until that ends.
        let left = if left > 0.0 { left } else { (left + LEEWAY as f64).max(0.0) };
        let expires = Duration::try_from_secs_f64(left).ok().and_then(|left| Instant::now().checked_add(left));
        Ok(Caller { expires, ..claims.caller(&self.settings)? })
    }

    /// Checks the signature and the times.
    async fn verify(&self, token: &str) -> Result<Claims, AuthError> {
        let header = jsonwebtoken::decode_header(token).map_err(|_| {
            AuthError::invalid(
                "the token is not a signed JWT",
                "some issuers send an opaque one unless given an audience",
            )
        })?;
        if !self.settings.algorithms.contains(&header.alg) {
            let detail = format!("it is {:?}, which is not in `algorithms`", header.alg);
            return Err(AuthError::invalid("the token's algorithm is not accepted", detail));
        }
        let mut validation = Validation::new(header.alg);
        validation.set_required_spec_claims(&["exp"]);
        validation.leeway = LEEWAY;
        validation.validate_nbf = true;
        // `Claims` checks the audience, as the library passes any token that has none.
        validation.validate_aud = false;

        let mut why = "the token's key is not one of the issuer's";
        for key in self.keys.matching(&header).await.ok_or(AuthError::Unchecked)? {
            why = match jsonwebtoken::decode(token, &key, &validation).map_err(|error| error.into_kind()) {
                Ok(data) => return Ok(Claims(data.claims)),
                Err(ErrorKind::ExpiredSignature) => "the token has expired",
                Err(ErrorKind::ImmatureSignature) => "the token is not valid yet",
                Err(ErrorKind::MissingRequiredClaim(_) | ErrorKind::Json(_)) => "the token has no valid exp",
                Err(_) => "the token's signature is not valid",
            };
        }
        Err(AuthError::invalid(
            why,
            format!("it names the key `{}`", toolcell_core::text::name(&header.kid.unwrap_or_default())),
        ))
    }

    pub(super) fn metadata(&self) -> Value {
        let mut metadata = json!({
            "resource": self.settings.resource_as_written,
            "authorization_servers": [self.settings.issuer],
            "bearer_methods_supported": ["header"],
        });
        // RFC 9728, 3.2 forbids an empty list.
        if let scopes @ [_, ..] = &self.first_scopes()[..] {
            metadata["scopes_supported"] = scopes.into();
        }
        metadata
    }

    /// The parameters that it adds to a challenge. Without `scopes` it asks for those of a first login.
    pub(super) fn challenge(&self, scopes: Option<&str>) -> String {
        let resource = &self.settings.resource;
        let origin = resource.origin().ascii_serialization();
        let path = resource.path().trim_end_matches('/');
        let scopes = scopes.map_or_else(|| self.first_scopes().join(" "), String::from);
        let scopes = if scopes.is_empty() { scopes } else { format!(r#", scope="{scopes}""#) };
        format!(r#", resource_metadata="{origin}{METADATA_PATH}{path}"{scopes}"#)
    }

    /// A client asks for all that the metadata lists if the challenge names none, so with step-up both hold back.
    fn first_scopes(&self) -> Vec<String> {
        let OAuth { required_scopes, scopes, step_up, .. } = &self.settings;
        self.settings.advertised(required_scopes.iter().chain(scopes.keys().filter(|_| !step_up)))
    }
}
