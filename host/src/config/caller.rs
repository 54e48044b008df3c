//! Who sent a request.

use super::{Allow, ComponentName};
use std::sync::Arc;

/// A client's identity and rights.
#[derive(Debug)]
pub struct Caller {
    /// `token:NAME` or `oauth:SUBJECT`; `None` where nobody is authenticated. Stored data hangs on it.
    pub id: Option<Arc<str>>,
    /// `None` allows everything.
    pub allow: Option<Vec<Allow>>,
}

impl Caller {
    /// Everyone on stdio, and on HTTP without authentication.
    pub fn anonymous() -> Arc<Self> {
        Arc::new(Self { id: None, allow: None })
    }

    pub fn name(&self) -> &str {
        self.id.as_deref().unwrap_or("anonymous")
    }

    /// Whether the tool, prompt or resource that its author called `item` is for this caller.
    pub fn may_use(&self, component: &ComponentName, item: &str) -> bool {
        self.allow.as_ref().is_none_or(|patterns| patterns.iter().any(|pattern| pattern.matches(component, item)))
    }
}
