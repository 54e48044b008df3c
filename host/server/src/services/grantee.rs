//! Whom one call's services work for.

use crate::config::Settings;
use crate::telemetry::SpanHandle;
use std::sync::Arc;
use toolcell_core::CallScope;

/// One call, with what its component is granted.
#[derive(Clone)]
pub(crate) struct Grantee {
    pub(crate) scope: Arc<CallScope>,
    pub(crate) settings: Arc<Settings>,
    pub(crate) span: SpanHandle,
}
