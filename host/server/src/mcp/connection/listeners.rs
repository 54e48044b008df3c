//! Which resources each caller's clients want to hear of now. A server is told, as it sends no notice unasked.

use crate::config::TenantId;
use parking_lot::Mutex;
use std::collections::BTreeSet;
use std::sync::{Arc, Weak};

/// Gives what one stream of notices is subscribed to.
pub(in crate::mcp) type Interest = dyn Fn() -> BTreeSet<String> + Send + Sync;

#[derive(Default)]
pub(in crate::mcp) struct Listeners(Mutex<Vec<(TenantId, Weak<Interest>)>>);

impl Listeners {
    /// It counts for as long as `interest` lives.
    pub(in crate::mcp) fn add(&self, tenant: TenantId, interest: &Arc<Interest>) {
        let listeners = &mut *self.0.lock();
        listeners.retain(|(_, interest)| interest.strong_count() > 0);
        listeners.push((tenant, Arc::downgrade(interest)));
    }

    pub(in crate::mcp) fn uris_of(&self, tenant: &TenantId) -> BTreeSet<String> {
        let own = |(of, interest): &(TenantId, Weak<Interest>)| interest.upgrade().filter(|_| of == tenant);
        let interests: Vec<_> = self.0.lock().iter().filter_map(own).collect();
        interests.iter().flat_map(|interest| interest()).collect()
    }
}
