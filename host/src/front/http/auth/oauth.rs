//! An OAuth resource server: JWT access tokens (RFC 9068), and the metadata that leads to their issuer (RFC 9728).

use super::error::AuthError;
use super::keys::Keys;
use crate::config::Caller;
use crate::config::OAuth;
use jsonwebtoken::Validation;
use jsonwebtoken::errors::ErrorKind;
use serde::Deserialize;
use serde_json::{Value, json};
use std::collections::BTreeSet;

pub(in crate::front::http) const METADATA_PATH: &str = "/.well-known/oauth-protected-resource";
/// The issuer's clock may be this many seconds off.
const LEEWAY: u64 = 30;
const MAX_SUBJECT: usize = 255;

pub(super) struct ResourceServer {
    settings: OAuth,
    keys: Keys,
}

#[derive(Deserialize)]
struct Claims {
    sub: String,
    /// Words in a string, or a list. Some issuers call it `scp`.
    #[serde(default)]
    scope: Value,
    #[serde(default)]
    scp: Value,
}

impl ResourceServer {
    pub(super) fn new(settings: OAuth) -> anyhow::Result<Self> {
        Ok(Self { keys: Keys::new(&settings)?, settings })
    }

    pub(super) async fn identify(&self, token: &str) -> Result<Caller, AuthError> {
        let OAuth { required_scopes, scopes, .. } = &self.settings;
        let claims = self.verify(token).await?;
        if !(1..=MAX_SUBJECT).contains(&claims.sub.len()) {
            return Err(AuthError::Invalid("the token's subject is empty or too long"));
        }
        let lists =
            [&claims.scope, &claims.scp].map(|it| it.as_array().map_or(std::slice::from_ref(it), Vec::as_slice));
        let held: BTreeSet<_> =
            lists.into_iter().flatten().filter_map(Value::as_str).flat_map(|it| it.split(' ')).collect();
        let rights: Vec<_> = scopes.iter().filter(|(scope, _)| held.contains(scope.as_str())).collect();
        if required_scopes.iter().any(|scope| !held.contains(scope.as_str()))
            || (rights.is_empty() && !scopes.is_empty())
        {
            return Err(AuthError::LacksScope);
        }
        let allow = (!scopes.is_empty()).then(|| rights.into_iter().flat_map(|(_, allow)| allow.clone()).collect());
        Ok(Caller { id: Some(format!("oauth:{}", claims.sub).into()), allow })
    }

    async fn verify(&self, token: &str) -> Result<Claims, AuthError> {
        let header =
            jsonwebtoken::decode_header(token).map_err(|_| AuthError::Invalid("the token is not a signed JWT"))?;
        if !self.settings.algorithms.contains(&header.alg) {
            return Err(AuthError::Invalid("the token's algorithm is not accepted"));
        }
        let mut validation = Validation::new(header.alg);
        validation.set_issuer(&[&self.settings.issuer]);
        validation.set_audience(&[&self.settings.audience]);
        validation.set_required_spec_claims(&["exp", "iss", "aud", "sub"]);
        (validation.leeway, validation.validate_nbf) = (LEEWAY, true);

        let mut why = "the token's key is not one of the issuer's";
        for key in self.keys.matching(&header).await.ok_or(AuthError::Unchecked)? {
            why = match jsonwebtoken::decode(token, &key, &validation).map_err(|error| error.into_kind()) {
                Ok(data) => return Ok(data.claims),
                Err(ErrorKind::ExpiredSignature) => "the token has expired",
                Err(ErrorKind::ImmatureSignature) => "the token is not valid yet",
                Err(ErrorKind::InvalidAudience) => "the token is for another audience",
                Err(ErrorKind::InvalidIssuer) => "the token is from another issuer",
                Err(ErrorKind::MissingRequiredClaim(_) | ErrorKind::Json(_)) => "the token needs exp, iss, aud and sub",
                Err(_) => "the token's signature is not valid",
            };
        }
        Err(AuthError::Invalid(why))
    }

    pub(super) fn metadata(&self) -> Value {
        json!({
            "resource": self.settings.resource.as_str(),
            "authorization_servers": [self.settings.issuer],
            "scopes_supported": self.scopes(),
            "bearer_methods_supported": ["header"],
        })
    }

    /// The parameters that it adds to a challenge.
    pub(super) fn challenge(&self) -> String {
        let resource = &self.settings.resource;
        let (origin, path) = (resource.origin().ascii_serialization(), resource.path().trim_end_matches('/'));
        let scopes = Some(Vec::from_iter(self.scopes()).join(" ")).filter(|scopes| !scopes.is_empty());
        let scopes = scopes.map(|scopes| format!(r#", scope="{scopes}""#)).unwrap_or_default();
        format!(r#", resource_metadata="{origin}{METADATA_PATH}{path}"{scopes}"#)
    }

    fn scopes(&self) -> BTreeSet<&str> {
        self.settings.required_scopes.iter().chain(self.settings.scopes.keys()).map(String::as_str).collect()
    }
}
