//! What all connections share.

use super::auth::Authenticator;
use super::sessions::Sessions;
use crate::config::{Auth, Http};
use crate::mcp::Server;
use crate::runtime::Budget;
use std::sync::Arc;

pub(super) struct HttpState {
    pub(super) server: Arc<Server>,
    pub(super) settings: Http,
    pub(super) authenticator: Authenticator,
    pub(super) sessions: Sessions,
    /// The bytes of `max-buffered`.
    pub(super) buffered: Arc<Budget>,
    /// The streams of `max-streams`.
    pub(super) streams: Arc<Budget>,
}

impl HttpState {
    pub(super) fn new(server: Arc<Server>, mut settings: Http, auth: Auth) -> anyhow::Result<Self> {
        let own_host = auth.oauth.as_ref().and_then(|oauth| oauth.resource.host_str());
        settings.allowed_hosts.extend(own_host.map(String::from));
        Ok(Self {
            server,
            authenticator: Authenticator::new(auth)?,
            sessions: Sessions::new(&settings),
            buffered: Budget::new(settings.max_buffered.0),
            streams: Budget::new(settings.max_streams.0),
            settings,
        })
    }
}
