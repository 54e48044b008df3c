//! Lets one instance of a component at a time work on the files that they can all change.
//!
//! Natively the calls of a Python or JavaScript tool share one process, so a handler that does not wait is never
//! disturbed. An instance takes the turn with its first look at such a file, and keeps it until it waits or ends.

use super::home::Home;
use crate::config::{Settings, TenantId};
use std::sync::Arc;
use tokio::sync::Mutex;
use toolcell_core::WeakMap;

/// Whoever holds this has the turn.
pub(super) type SharedTurn = Arc<Mutex<()>>;

/// One component's turns, by the home that its instances share. The one without a home is for all of them.
#[derive(Clone, Default)]
pub(crate) struct FileTurns(Arc<WeakMap<Option<TenantId>, Mutex<()>>>);

impl FileTurns {
    /// An instance has only one, since with two it could wait for another that waits for it.
    pub(crate) fn of_instance(&self, settings: &Settings, home: Option<&Home>) -> Option<SharedTurn> {
        let sharers = match home? {
            _ if settings.folders.iter().any(|folder| folder.write) => None,
            Home::Lasting(caller) => Some(caller.clone()),
            Home::Passing => return None,
        };
        Some(self.0.get_or_insert_with(sharers, Mutex::default))
    }
}
