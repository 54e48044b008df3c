//! One entry of one component.

use super::Component;
use crate::config::{TaskMode, ToolPattern};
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

    /// What a client asks for it by.
    pub(crate) fn listed_name(&self) -> String {
        self.component.key(self.list, self.index)
    }

    pub(crate) fn needs_approval(&self) -> bool {
        self.component.settings.confirm.iter().any(|pattern| self.is_matched_by(pattern))
    }

    /// Of several patterns that match, the longest decides.
    pub(crate) fn task_mode(&self) -> TaskMode {
        let matching = self.component.settings.tasks.iter().filter(|(pattern, _)| self.is_matched_by(pattern));
        matching.max_by_key(|(pattern, _)| pattern.0.len()).map(|(_, mode)| *mode).unwrap_or_default()
    }

    fn is_matched_by(&self, pattern: &ToolPattern) -> bool {
        self.list == List::Tools && self.component.has_tool_matching(self.index, pattern)
    }

    pub(crate) fn tool(&self) -> Option<&Tool> {
        (self.list == List::Tools).then(|| &self.component.tools[self.index])
    }

    pub(crate) fn owner(&self) -> &ComponentName {
        &self.component.policy.name
    }
}
