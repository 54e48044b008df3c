//! Where guests run: one fresh instance for each call, with limits and only what was granted.

mod admission;
mod cell;
mod engine;
mod fault;
mod files;
mod http;
mod keyvalue;
mod memory;
mod output;
mod policy;
mod sockets;
mod state;
mod ticker;
mod trail;
mod variables;

pub use admission::{Admission, Busy, Slot};
pub use cell::{Cell, Setup, Usage, tidy_up};
pub use engine::engine;
pub use fault::{Fault, FaultKind};
pub use policy::Policy;
pub use state::State;
pub use trail::Denial;

use crate::budget::Budget;
use crate::config::{Limits, Store};
use crate::supervisor::Supervisor;
use std::sync::Arc;
use wasmtime::Engine;
use wasmtime::component::Linker;

/// What all cells share.
pub struct Sandbox {
    engine: Engine,
    ticker: ticker::Ticker,
    memory: Arc<Budget>,
    descriptors: Arc<Budget>,
    clients: Arc<http::Clients>,
    store: Arc<keyvalue::Backend>,
}

impl Sandbox {
    /// Has room for `limits.max_calls` cells. [`Admission`] keeps their number within that.
    pub fn new(limits: &Limits, store: Store, supervisor: &Supervisor) -> anyhow::Result<Self> {
        let engine = engine(limits.max_calls.0)?;
        Ok(Self {
            ticker: ticker::Ticker::start(engine.clone(), supervisor)?,
            engine,
            memory: Budget::new(limits.total_memory.0),
            descriptors: Budget::new(limits.total_descriptors.0),
            clients: Arc::default(),
            store: Arc::new(keyvalue::Backend::new(store)),
        })
    }

    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    /// Bytes of guest memory in use.
    pub fn memory_used(&self) -> usize {
        self.memory.used()
    }

    /// Every capability is linked for every guest. One that is not granted fails when it is used.
    pub fn linker<T: Send + 'static>(&self) -> wasmtime::Result<Linker<State<T>>> {
        let mut linker = Linker::new(&self.engine);
        wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
        wasmtime_wasi_http::p2::add_only_http_to_linker_async(&mut linker)?;
        variables::link(&mut linker)?;
        keyvalue::link(&mut linker)?;
        linker.allow_shadowing(true);
        files::link(&mut linker)?;
        http::link(&mut linker)?;
        sockets::link(&mut linker)?;
        linker.allow_shadowing(false);
        Ok(linker)
    }
}
