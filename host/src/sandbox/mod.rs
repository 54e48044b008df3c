//! Where guests run: one fresh instance for each call, with limits and only what was granted.
//!
//! Each capability has a module with a `link` function: [`files`], [`http`], [`keyvalue`], [`sockets`] and
//! [`variables`]. [`Sandbox::linker`] calls them all. A core module reaches the same code through [`preview1`].
//! In a worker process, the network and the store are reached through the host, by the messages of [`broker`].

mod access_log;
pub mod broker;
mod cell;
mod command_line;
mod engine;
mod fault;
mod files;
mod http;
mod keyvalue;
mod memory;
mod output;
mod policy;
mod preview1;
mod scope;
mod sockets;
mod state;
mod ticker;
mod variables;

pub use access_log::{Denial, MAX_DENIALS, Remedy, Usage};
pub use cell::Cell;
pub use command_line::CommandLine;
pub use engine::engine;
pub use fault::{Fault, FaultKind};
pub use files::{Mount, Scratch, ScratchFolder, ScratchPath, sweep_scratch_folders};
pub use http::HttpBroker;
pub use keyvalue::serve_store_request;
pub use memory::{MemoryAccount, Reservation};
pub use output::{Printed, TAIL};
pub use policy::Policy;
pub use scope::CallScope;
pub use state::State;
pub use ticker::Ticking;

use crate::config::{ComponentName, Config, Limits, Settings, Store};
use crate::runtime::{Budget, Supervisor};
use crate::telemetry::SpanHandle;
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
    store: Arc<dyn keyvalue::Backend>,
    ungranted: Arc<Policy>,
}

impl Sandbox {
    /// Has room for as many running and kept cells as `limits` allow. It is for the layers above to hold no more.
    pub fn new(limits: &Limits, store: Store, supervisor: &Supervisor) -> anyhow::Result<Self> {
        let engine = engine(limits.running_cells() + limits.max_kept.0)?;
        let clients = Arc::<http::Clients>::default();
        let store = keyvalue::backend(store);
        let ungranted = Policy {
            name: ComponentName::from_key("ungranted"),
            settings: Arc::new(Settings { limits: limits.clone(), ..Settings::default() }),
            memory: Budget::new(usize::MAX),
            descriptors: Budget::new(0),
            clients: clients.clone(),
            store: store.clone(),
        };
        Ok(Self {
            ticker: ticker::Ticker::start(engine.clone(), supervisor)?,
            engine,
            memory: Budget::new(limits.total_memory.0),
            descriptors: Budget::new(limits.total_descriptors.0),
            clients,
            store,
            ungranted: Arc::new(ungranted),
        })
    }

    /// Applies the way out and the store's address. Requests that are under way end as they began.
    pub fn follow(&self, config: &Config) {
        self.clients.follow(&config.outbound);
        self.store.follow(&config.store);
    }

    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    /// The bytes of `total-memory`.
    pub fn memory(&self) -> &Arc<Budget> {
        &self.memory
    }

    /// Guests are interrupted only while the returned value lives.
    pub fn keep_time(&self) -> Ticking<'_> {
        self.ticker.run()
    }

    /// Versions of one component share their budgets, so replacing a file does not double its share.
    pub fn policy(&self, name: ComponentName, settings: Arc<Settings>) -> Arc<Policy> {
        Arc::new(Policy {
            memory: self.memory.share(Some(name.shared())),
            descriptors: self.descriptors.share(Some(name.shared())),
            clients: self.clients.clone(),
            store: self.store.clone(),
            name,
            settings,
        })
    }

    /// A scope with the host's limits and no grant, for guest code that runs outside any call.
    pub fn ungranted_scope(&self) -> Arc<CallScope> {
        CallScope::new(self.ungranted.clone(), None, SpanHandle::default())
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

    pub fn module_linker<T: Send + 'static>(&self) -> wasmtime::Result<wasmtime::Linker<State<T>>> {
        let mut linker = wasmtime::Linker::new(&self.engine);
        preview1::link(&mut linker)?;
        Ok(linker)
    }
}
