//! What the handlers of all requests share.

use super::connection::Changes;
use super::revisions::ListCache;
use super::state_signer::StateSigner;
use crate::catalog::Catalog;
use crate::invoke::Invoker;
use std::sync::Arc;
use toolcell_core::{Limits, Supervisor};

pub(super) struct Services {
    pub(super) catalog: Catalog,
    pub(super) invoker: Arc<Invoker>,
    pub(super) limits: Limits,
    pub(super) supervisor: Supervisor,
    pub(super) signer: StateSigner,
    pub(super) changes: Changes,
    pub(super) lists: ListCache,
    /// Whether the list of tools is replaced by a search.
    pub(super) searches: bool,
}
