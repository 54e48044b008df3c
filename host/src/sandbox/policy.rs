use super::Sandbox;
use crate::budget::Account;
use crate::config::{ComponentName, Settings};
use std::sync::Arc;

/// One component's settings, joined to its part of what the host shares out.
pub struct Policy {
    pub name: ComponentName,
    pub settings: Arc<Settings>,
    pub(super) memory: Arc<Account>,
    pub(super) descriptors: Arc<Account>,
    pub(super) clients: Arc<super::http::Clients>,
    pub(super) store: Arc<super::keyvalue::Backend>,
    /// Keeps one call's rename from slipping between another's check of a path and its open.
    pub(super) paths: tokio::sync::RwLock<()>,
}

impl Policy {
    pub fn new(sandbox: &Sandbox, name: ComponentName, settings: Arc<Settings>) -> Arc<Self> {
        Arc::new(Self {
            memory: sandbox.memory.account(Some(name.shared())),
            descriptors: sandbox.descriptors.account(Some(name.shared())),
            clients: sandbox.clients.clone(),
            store: sandbox.store.clone(),
            paths: Default::default(),
            name,
            settings,
        })
    }

    pub fn limits(&self) -> &crate::config::Limits {
        &self.settings.limits
    }

    pub(super) fn out_of_descriptors(&self) -> super::Fault {
        let did = "needed more open files and connections than are left of";
        super::Fault::limit(super::FaultKind::Resource, did, self.limits().total_descriptors, "total-descriptors")
    }
}
