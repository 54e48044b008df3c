//! What all cells of a process share.

use super::ticker::{Ticker, Ticking};
use super::{EngineKind, engine};
use std::sync::Arc;
use toolcell_core::{CallScope, Limits, Policy, Supervisor};
use wasmtime::Engine;

pub(crate) struct Sandbox {
    pub(crate) engine: Engine,
    pub(crate) engine_kind: EngineKind,
    ticker: Ticker,
    ungranted: Arc<Policy>,
}

impl Sandbox {
    /// Has room for as many running and kept cells as `limits` allow. It is for the server to ask for no more.
    pub(crate) fn new(engine_kind: EngineKind, limits: &Limits, supervisor: &Supervisor) -> anyhow::Result<Self> {
        // As many instances as can be kept may also be finishing the work that their calls have left.
        let engine = engine(engine_kind, limits.running_cells() + 2 * limits.max_kept.0)?;
        let ticker = Ticker::start(engine.clone(), supervisor)?;
        Ok(Self { ticker, engine, engine_kind, ungranted: Policy::ungranted(limits) })
    }

    /// Guests are interrupted only while the returned value lives.
    pub(crate) fn keep_time(&self) -> Ticking<'_> {
        self.ticker.run()
    }

    /// A scope with the host's limits and no grant, for guest code that runs outside any call.
    pub(crate) fn ungranted_scope(&self) -> Arc<CallScope> {
        CallScope::new(self.ungranted.clone(), None)
    }
}
