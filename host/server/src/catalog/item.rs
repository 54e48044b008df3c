//! One entry of one component.

use super::Component;
use crate::schema::Tool;
use std::sync::Arc;
use toolcell_core::{ComponentName, Entry, List, text_of};

/// It keeps its version of the component alive, so a call ends on the one that it began with.
#[derive(Clone)]
pub(crate) struct Item {
    pub component: Arc<Component>,
    pub list: List,
    pub index: usize,
}

impl Item {
    pub(crate) fn entry(&self) -> &Entry {
        self.component.entry(self.list, self.index)
    }

    /// Its author's name for it.
    pub(crate) fn name(&self) -> &str {
        match self.list {
            List::Tools => self.component.tools[self.index].name(),
            _ => text_of(self.entry(), "name"),
        }
    }

    pub(crate) fn tool(&self) -> Option<&Tool> {
        (self.list == List::Tools).then(|| &self.component.tools[self.index])
    }

    pub(crate) fn owner(&self) -> &ComponentName {
        &self.component.policy.name
    }
}
