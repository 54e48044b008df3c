//! What holds for every call of one component.

use crate::budget::Budget;
use crate::limits::Limits;
use crate::settings::{CellSettings, ComponentName};
use std::sync::Arc;

/// What all calls of a process share.
pub struct Totals {
    /// The bytes of `total-memory`.
    pub memory: Arc<Budget>,
    /// The open files and connections of `total-descriptors`.
    pub descriptors: Arc<Budget>,
}

/// One component's settings, joined to its share of the [`Totals`].
pub struct Policy {
    pub name: ComponentName,
    pub settings: CellSettings,
    pub(super) memory: Arc<Budget>,
    pub(super) descriptors: Arc<Budget>,
}

impl Totals {
    pub fn new(limits: &Limits) -> Self {
        Self { memory: Budget::new(limits.total_memory.0), descriptors: Budget::new(limits.total_descriptors.0) }
    }

    /// Versions of one component share their budgets, so replacing a file does not double its share.
    pub fn policy(&self, name: ComponentName, settings: CellSettings) -> Arc<Policy> {
        Arc::new(Policy {
            memory: self.memory.share(Some(name.shared())),
            descriptors: self.descriptors.share(Some(name.shared())),
            name,
            settings,
        })
    }
}

impl Policy {
    /// The policy of guest code that runs outside any call. It has these limits, and no grant.
    pub fn ungranted(limits: &Limits) -> Arc<Self> {
        Arc::new(Self {
            name: ComponentName::from_key("ungranted"),
            settings: CellSettings { limits: limits.clone(), ..CellSettings::default() },
            memory: Budget::new(usize::MAX),
            descriptors: Budget::new(0),
        })
    }

    pub fn limits(&self) -> &Limits {
        &self.settings.limits
    }
}
