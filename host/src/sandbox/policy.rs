//! What holds for every call of one component.

use super::http::Clients;
use super::keyvalue::Backend;
use crate::config::{ComponentName, Limits, Settings};
use crate::runtime::Budget;
use std::sync::Arc;

/// One component's settings, joined to its part of what the host shares out.
pub struct Policy {
    pub name: ComponentName,
    pub settings: Arc<Settings>,
    pub(super) memory: Arc<Budget>,
    pub(super) descriptors: Arc<Budget>,
    pub(super) clients: Arc<Clients>,
    pub(super) store: Arc<dyn Backend>,
}

impl Policy {
    pub fn limits(&self) -> &Limits {
        &self.settings.limits
    }
}
