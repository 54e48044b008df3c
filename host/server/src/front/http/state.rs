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
    /// Whether it listens on loopback and answers to no other name.
    pub(super) is_local: bool,
    pub(super) sessions: Sessions,
    /// The bytes of `max-buffered`.
    pub(super) buffered: Arc<Budget>,
    /// The streams of `max-streams`.
    pub(super) streams: Arc<Budget>,
}

impl HttpState {
    pub(super) fn new(
        server: Arc<McpServer>,
        settings: Http,
        authenticator: Authenticator,
        is_on_loopback: bool,
    ) -> Self {
        Self {
            server,
            authenticator,
            is_local: is_on_loopback && settings.allowed_hosts.is_empty(),
            sessions: Sessions::new(&settings),
            buffered: Budget::new(settings.max_buffered.0),
            streams: Budget::new(settings.max_streams.0),
            settings,
        }
    }
}
