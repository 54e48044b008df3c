//! Who sent a request.

use std::sync::Arc;
use toolcell_core::{Allow, ComponentName};

/// A client's identity and rights.
#[derive(Clone, Debug, Default)]
pub struct Caller {
    /// `token:NAME`, `oauth:SUBJECT`, `client:ID` or `app:NAME`; `None` where nobody is authenticated. Stored data hangs on it.
    pub(crate) id: Option<Arc<str>>,
    /// `None` allows everything.
    pub(crate) allow: Option<Vec<Allow>>,
    pub(crate) wider_scopes: Vec<WiderScope>,
    /// Whether its lists also show what a wider scope would allow.
    pub(crate) steps_up: bool,
}

/// A scope that the caller's token lacks.
#[derive(Clone, Debug)]
pub(crate) struct WiderScope {
    /// The scopes to ask the issuer for. Those that the token has are among them, so that the next one loses none.
    pub(crate) ask_for: Arc<str>,
    pub(crate) allow: Vec<Allow>,
}

impl Caller {
    /// A caller who may use everything. Its stored data, its kept instances and its share of the limits hang on `name`.
    pub fn named(name: &str) -> Self {
        Self { id: Some(format!("app:{name}").into()), ..Self::default() }
    }

    /// Lets it see and use only what these patterns match, such as `weather/*`.
    pub fn allowed(self, patterns: impl IntoIterator<Item = Allow>) -> Self {
        Self { allow: Some(patterns.into_iter().collect()), ..self }
    }

    /// Everyone on stdio, and on HTTP without authentication.
    pub(crate) fn anonymous() -> Arc<Self> {
        Arc::default()
    }

    pub(crate) fn name(&self) -> &str {
        self.id.as_deref().unwrap_or("anonymous")
    }

    /// Whether the tool, prompt or resource that its author called `item` is for this caller.
    pub(crate) fn may_use(&self, component: &ComponentName, item: &str) -> bool {
        self.allow.as_ref().is_none_or(|patterns| patterns.iter().any(|pattern| pattern.matches(component, item)))
    }

    /// Whether the item is in this caller's lists.
    pub(crate) fn may_see(&self, component: &ComponentName, item: &str) -> bool {
        self.may_use(component, item) || (self.steps_up && self.scope_for(component, item).is_some())
    }

    /// The narrowest of the wider scopes that would allow the item.
    pub(crate) fn scope_for(&self, component: &ComponentName, item: &str) -> Option<&WiderScope> {
        let allows = |scope: &&WiderScope| scope.allow.iter().any(|pattern| pattern.matches(component, item));
        let breadth = |scope: &&WiderScope| (scope.allow.iter().map(Allow::breadth).max(), scope.allow.len());
        self.wider_scopes.iter().filter(allows).min_by_key(breadth)
    }
}
