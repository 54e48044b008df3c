//! What the handlers of all requests share.

use super::connection::Changes;
use super::revisions::ListCache;
use super::state_signer::StateSigner;
use super::task_registry::TaskRegistry;
use super::tickets::Tickets;
use crate::catalog::Catalog;
use crate::invoke::Invoker;
use std::sync::Arc;
use tokio_util::task::TaskTracker;
use toolcell_core::lane::SlowLane;
use toolcell_core::{Limits, Supervisor};

pub(super) struct Services {
    pub(super) catalog: Catalog,
    pub(super) invoker: Arc<Invoker>,
    pub(super) limits: Limits,
    pub(super) supervisor: Supervisor,
    pub(super) signer: StateSigner,
    pub(super) tickets: Tickets,
    pub(super) tasks: TaskRegistry,
    /// Holds a token for each request that is not answered yet, and for each task that runs.
    pub(super) requests: TaskTracker,
    pub(super) slow_lane: SlowLane,
    pub(super) changes: Changes,
    pub(super) lists: ListCache,
    /// Whether the list of tools is replaced by a search.
    pub(super) searches: bool,
}
