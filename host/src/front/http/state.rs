//! What all connections share.

use super::auth::Authenticator;
use super::sessions::Sessions;
use crate::config::{Config, Http};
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
    pub(super) fn new(server: Arc<Server>, settings: Http, config: &Config) -> Self {
        Self {
            server,
            authenticator: Authenticator::new(config),
            sessions: Sessions::new(&settings),
            buffered: Budget::new(settings.max_buffered.0),
            streams: Budget::new(settings.max_streams.0),
            settings,
        }
    }
}
