//! What the services of all calls share.

use super::http::Clients;
use super::store::{self, Backend, Ledger};
use crate::config::{Config, PrivatePaths};
use std::sync::Arc;
use tokio::sync::watch;

pub(crate) struct SharedServices {
    pub(super) clients: Arc<Clients>,
    pub(super) store: Arc<dyn Backend>,
    configs: watch::Receiver<Arc<Config>>,
}

impl SharedServices {
    pub(crate) fn new(configs: watch::Receiver<Arc<Config>>) -> Arc<Self> {
        let config = configs.borrow().clone();
        let this = Self { clients: Arc::default(), store: store::backend(&config), configs };
        this.follow(&config);
        Arc::new(this)
    }

    pub(crate) fn ledger(&self) -> Ledger {
        Ledger(self.store.clone())
    }

    /// They come from the config in force, so that no new grant is used before a new secret in it is hidden.
    pub(super) fn private_paths(&self) -> Arc<PrivatePaths> {
        self.configs.borrow().private_paths.clone()
    }

    /// Applies an edit of the config. Requests that are under way end as they began.
    pub(crate) fn follow(&self, config: &Config) {
        self.clients.follow(&config.outbound);
        self.store.follow(config);
    }
}
