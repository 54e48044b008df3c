//! What `isolation = "auto"` comes to on this system.

use std::sync::Once;
use toolcell_cell::child::confinement;
use toolcell_core::{Isolation, Limits};

/// After this the isolation is `Process` or `Shared`.
pub(crate) fn with_isolation_resolved(limits: Limits) -> Limits {
    let isolation = match (limits.isolation, confinement::lacking()) {
        (Isolation::Auto, None) => Isolation::Process,
        (Isolation::Auto, Some(lacking)) => {
            static NOTE: Once = Once::new();
            NOTE.call_once(|| tracing::info!("components run in this process, behind Wasmtime alone, as {lacking}"));
            Isolation::Shared
        }
        (chosen, _) => chosen,
    };
    Limits { isolation, ..limits }
}
