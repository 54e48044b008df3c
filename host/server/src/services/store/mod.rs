//! The key-value store: data that outlives a cell, private to its component and caller.

mod backend;
mod ledger;
mod redis;
mod service;
mod sqlite;

pub(super) use backend::Backend;
pub(crate) use ledger::{Ledger, StoreDown};
pub(super) use service::StoreService;

use crate::config::{Config, Store};
use std::sync::Arc;

pub(super) fn backend(config: &Config) -> Arc<dyn Backend> {
    match &config.store {
        Store::Sqlite(path) => Arc::new(sqlite::Sqlite::new(path.clone())),
        Store::Redis(url) => Arc::new(redis::Redis::new(url.clone(), config.outbound.clone())),
    }
}
