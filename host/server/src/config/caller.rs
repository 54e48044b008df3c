//! Who sent a request.

use std::sync::Arc;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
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
    /// It is cancelled when an edit of the config has withdrawn the caller's token, or has changed its rights.
    pub(crate) outdated: Option<CancellationToken>,
    /// When its token expires.
    pub(crate) expires: Option<Instant>,
    pub(crate) tenant: Tenant,
}

/// Whose instance of a server a caller gets.
#[derive(Clone, Debug, Default)]
pub(crate) enum Tenant {
    /// That of its id. With no id it is the user of this machine.
    #[default]
    ById,
    /// The same, for as long as the connection lasts.
    OnStdio,
    /// It is anonymous and may be anyone, but has a session with this mark.
    Session(Arc<str>),
    /// Nothing ties one of its requests to the next.
    Stranger,
}

/// An id, a session's mark, or `None` for the user of this machine.
pub(crate) type TenantId = Option<Arc<str>>;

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

    /// The one client on stdio.
    pub(crate) fn anonymous() -> Arc<Self> {
        Arc::new(Self { tenant: Tenant::OnStdio, ..Self::default() })
    }

    /// A stranger has none, and so keeps nothing from one call to the next.
    pub(crate) fn tenant_id(&self) -> Option<TenantId> {
        match &self.tenant {
            Tenant::ById | Tenant::OnStdio => Some(self.id.clone()),
            Tenant::Session(mark) => Some(Some(mark.clone())),
            Tenant::Stranger => None,
        }
    }

    pub(crate) fn name(&self) -> &str {
        self.id.as_deref().unwrap_or("anonymous")
    }

    /// Whether the rights that it came with have ended since.
    pub(crate) fn has_lapsed(&self) -> bool {
        self.outdated.as_ref().is_some_and(CancellationToken::is_cancelled)
            || self.expires.is_some_and(|expires| expires <= Instant::now())
    }

    /// Waits until its token has expired.
    pub(crate) async fn expired(&self) {
        match self.expires {
            Some(expires) => tokio::time::sleep_until(expires).await,
            None => std::future::pending().await,
        }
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
