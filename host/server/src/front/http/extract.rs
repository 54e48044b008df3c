//! What handlers take from the head of a request.

use super::auth::Credential;
use super::media::{self, Accepts};
use super::rejection::Rejection;
use super::sessions::Lease;
use super::state::HttpState;
use crate::config::Caller;
use crate::mcp::Era;
use axum::extract::FromRequestParts;
use http::HeaderMap;
use http::request::Parts;
use std::sync::Arc;
use toolcell_core::Charge;

/// A request whose credentials are good.
pub(super) struct Authenticated {
    pub(super) state: Arc<HttpState>,
    pub(super) caller: Arc<Caller>,
    pub(super) credential: Arc<Credential>,
}

impl FromRequestParts<Arc<HttpState>> for Authenticated {
    type Rejection = Rejection;

    async fn from_request_parts(parts: &mut Parts, state: &Arc<HttpState>) -> Result<Self, Rejection> {
        let credential = state.authenticator.authenticate(parts).await?;
        Ok(Self { caller: credential.caller.clone(), credential, state: state.clone() })
    }
}

impl Authenticated {
    /// The session that the request names, if its era has sessions.
    pub(super) fn session(&self, headers: &HeaderMap, era: Era) -> Result<Option<Lease>, Rejection> {
        if era == Era::Sessions { self.state.sessions.find(headers, &self.caller) } else { Ok(None) }
    }

    pub(super) fn open_stream(&self) -> Result<Charge, Rejection> {
        let share = self.state.streams.share(self.caller.id.as_ref());
        share.charge(1).ok_or(Rejection::TooManyStreams(self.state.settings.max_streams))
    }
}

/// A request that sends JSON, and accepts one of the two forms of a reply.
pub(super) struct Negotiated(pub(super) Accepts);

impl<S: Sync> FromRequestParts<S> for Negotiated {
    type Rejection = Rejection;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Rejection> {
        if !media::is_json(&parts.headers) {
            return Err(Rejection::MediaType);
        }
        let accepts = Accepts::of(&parts.headers);
        if accepts.json || accepts.events { Ok(Self(accepts)) } else { Err(Rejection::NotAcceptable) }
    }
}
