//! What all connections share.

use super::auth::Authenticator;
use super::sessions::Sessions;
use crate::config::Http;
use crate::mcp::McpServer;
use std::sync::Arc;
use toolcell_core::Budget;

pub(super) struct HttpState {
    pub(super) server: Arc<McpServer>,
    pub(super) settings: Http,
    pub(super) authenticator: Authenticator,
    pub(super) sessions: Sessions,
    /// The bytes of `max-buffered`.
    pub(super) buffered: Arc<Budget>,
    /// The streams of `max-streams`.
    pub(super) streams: Arc<Budget>,
}

impl HttpState {
    pub(super) fn new(server: Arc<McpServer>, settings: Http, authenticator: Authenticator) -> Self {
        Self {
            server,
            authenticator,
            sessions: Sessions::new(&settings),
            buffered: Budget::new(settings.max_buffered.0),
            streams: Budget::new(settings.max_streams.0),
            settings,
        }
    }
}
