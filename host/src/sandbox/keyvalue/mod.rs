//! `wasi:keyvalue`: data that outlives a cell, private to its component and caller.

mod backend;
mod imports;
mod redis;
mod sqlite;

pub(super) use backend::Backend;
pub(super) use imports::link;

use crate::config::Store;
use std::sync::Arc;

pub(super) fn backend(store: Store) -> Arc<dyn Backend> {
    match store {
        Store::Sqlite(path) => Arc::new(sqlite::Sqlite::new(path)),
        Store::Redis(url) => Arc::new(redis::Redis::new(url)),
    }
}
