//! The lists that a server's instance has changed to. Only the caller whose instance that is sees them.

use super::{Component, Snapshot};
use crate::config::{Caller, TenantId};
use ahash::HashMap;
use parking_lot::Mutex;
use std::sync::{Arc, Weak};
use tokio::sync::broadcast;
use toolcell_core::{List, Listing};

pub(crate) struct Views {
    by_tenant: Mutex<HashMap<TenantId, View>>,
    changes: broadcast::Sender<(TenantId, List)>,
}

#[derive(Default)]
struct View {
    lists: Vec<Weak<OwnLists>>,
    /// The common snapshot, and the one that was made of it.
    made: Option<(Weak<Snapshot>, Arc<Snapshot>)>,
}

/// One instance's lists. They are in its caller's view for as long as this lives.
pub(crate) struct OwnLists {
    views: Arc<Views>,
    tenant: TenantId,
    /// The version of the component that the instance is of.
    version: Weak<()>,
    listing: Listing,
    /// The lists that are not the common ones.
    differing: Vec<List>,
}

fn differences(one: &Listing, other: &Listing) -> Vec<List> {
    let pairs = List::ALL.into_iter().zip(one.lists().into_iter().zip(other.lists()));
    pairs.filter(|(_, (one, other))| one != other).map(|(list, _)| list).collect()
}

impl Default for Views {
    fn default() -> Self {
        Self { by_tenant: Mutex::default(), changes: broadcast::Sender::new(256) }
    }
}

impl Views {
    pub(crate) fn changes(&self) -> broadcast::Receiver<(TenantId, List)> {
        self.changes.subscribe()
    }

    /// The common snapshot as this caller sees it.
    pub(crate) fn of(&self, caller: &Caller, common: Arc<Snapshot>) -> Arc<Snapshot> {
        let Some(tenant) = common.has_servers.then(|| caller.tenant_id()).flatten() else { return common };
        let lists: Vec<_> = match self.by_tenant.lock().get(&tenant) {
            None => return common,
            Some(View { made: Some((of, made)), .. }) if of.as_ptr() == Arc::as_ptr(&common) => return made.clone(),
            Some(view) => view.lists.iter().filter_map(Weak::upgrade).collect(),
        };
        let relisted = |component: &Arc<Component>| {
            let own = lists.iter().rfind(|own| own.version.as_ptr() == Arc::as_ptr(&component.version));
            own.map_or_else(|| component.clone(), |own| Arc::new(component.relisted(own.listing.clone())))
        };
        let made = Arc::new(common.with_components(common.components.iter().map(relisted).collect()));
        let is_still = |view: &&mut View| view.lists.iter().map(Weak::as_ptr).eq(lists.iter().map(Arc::as_ptr));
        if let Some(view) = self.by_tenant.lock().get_mut(&tenant).filter(is_still) {
            view.made = Some((Arc::downgrade(&common), made.clone()));
        }
        made
    }

    /// Puts `listing` in the place of what an instance listed `before`, and tells its caller's clients what has changed.
    pub(crate) fn replace(
        self: &Arc<Self>,
        before: &mut Option<Arc<OwnLists>>,
        tenant: TenantId,
        component: &Component,
        listing: Listing,
    ) {
        let changed = differences(before.as_ref().map_or(&component.common_listing, |own| &own.listing), &listing);
        if changed.is_empty() {
            return;
        }
        let (version, differing) =
            (Arc::downgrade(&component.version), differences(&component.common_listing, &listing));
        let own = Arc::new(OwnLists { views: self.clone(), tenant: tenant.clone(), version, listing, differing });
        self.edit(&tenant, |lists| lists.push(Arc::downgrade(&own)));
        // The clients hear of the step from the old lists to the new, and not of one back to the common lists.
        if let Some(mut old) = before.replace(own).and_then(Arc::into_inner) {
            old.differing.clear();
        }
        self.announce(&tenant, &changed);
    }

    /// A snapshot that was made for a caller must not keep the components of a replaced one alive.
    pub(super) fn forget_snapshots(&self) {
        let _old: Vec<_> = self.by_tenant.lock().values_mut().map(|view| view.made.take()).collect();
    }

    fn edit(&self, tenant: &TenantId, change: impl FnOnce(&mut Vec<Weak<OwnLists>>)) {
        let by_tenant = &mut *self.by_tenant.lock();
        let mut lists = by_tenant.remove(tenant).unwrap_or_default().lists;
        change(&mut lists);
        by_tenant.extend((!lists.is_empty()).then(|| (tenant.clone(), View { lists, made: None })));
    }

    fn announce(&self, tenant: &TenantId, lists: &[List]) {
        for list in lists {
            // It fails when nobody listens.
            let _ = self.changes.send((tenant.clone(), *list));
        }
    }
}

impl Drop for OwnLists {
    fn drop(&mut self) {
        self.views.edit(&self.tenant, |lists| lists.retain(|own| own.strong_count() > 0));
        self.views.announce(&self.tenant, &self.differing);
    }
}
