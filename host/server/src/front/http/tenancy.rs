//! Who counts as one caller where nobody is authenticated. A server's instance and its data hang on that.

use crate::config::{Caller, Tenant};
use crate::mcp::Session;
use http::HeaderMap;
use std::sync::Arc;

/// A proxy sets one of these, and then the request may have come from anywhere.
fn is_forwarded(headers: &HeaderMap) -> bool {
    headers.keys().map(|name| name.as_str()).any(|name| {
        matches!(name, "forwarded" | "via" | "x-real-ip" | "cf-connecting-ip" | "true-client-ip")
            || name.starts_with("x-forwarded-")
    })
}

/// `is_local` says that only this machine's programs can reach the server. They are all its one user.
pub(super) fn with_tenant(
    caller: &Arc<Caller>,
    is_local: bool,
    headers: &HeaderMap,
    session: Option<&Session>,
) -> Arc<Caller> {
    if caller.id.is_some() || (is_local && !is_forwarded(headers)) {
        return caller.clone();
    }
    let tenant = session.map_or(Tenant::Stranger, |session| Tenant::Session(session.mark.clone()));
    Arc::new(Caller { tenant, ..Caller::clone(caller) })
}
