//! What the services of all calls share, and whom one call's services work for.

use super::http::Clients;
use super::store::{self, Backend};
use crate::config::{Config, PrivatePaths, Settings};
use crate::telemetry::SpanHandle;
use parking_lot::Mutex;
use std::sync::Arc;
use toolcell_core::CallScope;

pub(crate) struct SharedServices {
    pub(super) clients: Arc<Clients>,
    pub(super) store: Arc<dyn Backend>,
    pub(super) private_paths: Mutex<Arc<PrivatePaths>>,
}

/// One call, with what its component is granted.
#[derive(Clone)]
pub(crate) struct Grantee {
    pub(crate) scope: Arc<CallScope>,
    pub(crate) settings: Arc<Settings>,
    pub(crate) span: SpanHandle,
}

impl SharedServices {
    pub(crate) fn new(config: &Config) -> Arc<Self> {
        let this = Self { clients: Arc::default(), store: store::backend(config), private_paths: Mutex::default() };
        this.follow(config);
        Arc::new(this)
    }

    /// Applies an edit of the config. Requests that are under way end as they began.
    pub(crate) fn follow(&self, config: &Config) {
        self.clients.follow(&config.outbound);
        self.store.follow(config);
        *self.private_paths.lock() = config.private_paths.clone();
    }
}
