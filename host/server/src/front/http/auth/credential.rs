//! A caller who has been let in, for as long as the config says so.

use crate::config::Caller;
use std::sync::Arc;
use tokio_util::sync::CancellationToken;

pub(in crate::front::http) struct Credential {
    pub(in crate::front::http) caller: Arc<Caller>,
    pub(in crate::front::http) standing: Standing,
}

/// Tells a credential's open streams of an edit of the config.
#[derive(Clone)]
pub(in crate::front::http) struct Standing {
    /// The credential is no longer accepted, so all its streams end.
    pub(in crate::front::http) withdrawn: CancellationToken,
    /// It is withdrawn or has other rights, so its subscriptions end. The client opens them again with what it has now.
    pub(in crate::front::http) outdated: CancellationToken,
}

impl Standing {
    pub(super) fn new() -> Self {
        let withdrawn = CancellationToken::new();
        Self { outdated: withdrawn.child_token(), withdrawn }
    }

    /// The standing of the same credential after an edit.
    pub(super) fn carried_over(&self, has_same_rights: bool) -> Self {
        if has_same_rights {
            return self.clone();
        }
        self.outdated.cancel();
        Self { outdated: self.withdrawn.child_token(), withdrawn: self.withdrawn.clone() }
    }
}
