//! Who sent a request.

use super::{Allow, ComponentName};
use std::sync::Arc;

/// A client's identity and rights.
#[derive(Debug, Default)]
pub struct Caller {
    /// `token:NAME`, `oauth:SUBJECT` or `client:ID`; `None` where nobody is authenticated. Stored data hangs on it.
    pub id: Option<Arc<str>>,
    /// `None` allows everything.
    pub allow: Option<Vec<Allow>>,
    pub wider_scopes: Vec<WiderScope>,
    /// Whether its lists also show what a wider scope would allow.
    pub steps_up: bool,
}

/// A scope that the caller's token lacks.
#[derive(Debug)]
pub struct WiderScope {
    /// The scopes to ask the issuer for. Those that the token has are among them, so that the next one loses none.
    pub ask_for: Arc<str>,
    pub allow: Vec<Allow>,
}

impl Caller {
    /// Everyone on stdio, and on HTTP without authentication.
    pub fn anonymous() -> Arc<Self> {
        Arc::default()
    }

    pub fn name(&self) -> &str {
        self.id.as_deref().unwrap_or("anonymous")
    }

    /// Whether the tool, prompt or resource that its author called `item` is for this caller.
    pub fn may_use(&self, component: &ComponentName, item: &str) -> bool {
        self.allow.as_ref().is_none_or(|patterns| patterns.iter().any(|pattern| pattern.matches(component, item)))
    }

    /// Whether the item is in this caller's lists.
    pub fn may_see(&self, component: &ComponentName, item: &str) -> bool {
        self.may_use(component, item) || (self.steps_up && self.scope_for(component, item).is_some())
    }

    /// The narrowest of the wider scopes that would allow the item.
    pub fn scope_for(&self, component: &ComponentName, item: &str) -> Option<&WiderScope> {
        let allows = |scope: &&WiderScope| scope.allow.iter().any(|pattern| pattern.matches(component, item));
        let breadth = |scope: &&WiderScope| (scope.allow.iter().map(Allow::breadth).max(), scope.allow.len());
        self.wider_scopes.iter().filter(allows).min_by_key(breadth)
    }
}
