//! `wasi:keyvalue`: data that outlives a cell, private to its component and caller.

mod backend;
mod broker;
mod draft2;
mod imports;
mod redis;
mod relay;
mod sqlite;

pub(super) use backend::Backend;
pub use broker::serve_store_request;

use super::State;
use crate::config::Store;
use std::sync::Arc;
use wasmtime::component::Linker;

pub(super) fn link<T: Send + 'static>(linker: &mut Linker<State<T>>) -> wasmtime::Result<()> {
    imports::link(linker)?;
    draft2::link(linker)
}

pub(super) fn backend(store: Store) -> Arc<dyn Backend> {
    match store {
        Store::Sqlite(path) => Arc::new(sqlite::Sqlite::new(path)),
        Store::Redis(url) => Arc::new(redis::Redis::new(url)),
    }
}
