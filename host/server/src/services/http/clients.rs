//! The connections that calls share.

use super::egress::{Egress, IDLE};
use crate::config::Outbound;
use parking_lot::Mutex;
use std::sync::Arc;
use std::time::Instant;
use toolcell_core::Origin;

/// Under a wildcard grant a guest can make up any number of origins.
const POOLED_ORIGINS: usize = 32;

#[derive(Default)]
pub(in crate::services) struct Clients {
    egress: Mutex<Arc<Egress>>,
    pooled: Mutex<Vec<(Origin, Instant)>>,
}

impl Clients {
    pub(in crate::services) fn follow(&self, settings: &Outbound) {
        let egress = &mut *self.egress.lock();
        if egress.settings != *settings {
            *egress = Arc::new(Egress::new(settings.clone()));
        }
    }

    pub(super) fn egress(&self) -> Arc<Egress> {
        self.egress.lock().clone()
    }

    /// Whether a connection to `origin` may stay open after its request.
    pub(super) fn may_keep(&self, origin: &Origin) -> bool {
        let mut pooled = self.pooled.lock();
        pooled.retain(|(other, used)| other != origin && used.elapsed() < IDLE);
        let has_room = pooled.len() < POOLED_ORIGINS;
        if has_room {
            pooled.push((origin.clone(), Instant::now()));
        }
        has_room
    }
}
