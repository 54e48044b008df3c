//! The changes that clients can subscribe to, from the catalog and from guests.

use super::listeners::Listeners;
use crate::catalog::{Catalog, Item, Snapshot};
use crate::config::TenantId;
use crate::jsonrpc::Error;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use tokio::sync::broadcast;
use toolcell_core::{ComponentName, List};

const BACKLOG: usize = 256;

#[derive(Clone)]
pub(in crate::mcp) enum Change {
    /// Templates count as resources.
    List(List),
    Resource {
        uri: Arc<str>,
        owner: ComponentName,
        name: Arc<str>,
    },
}

/// A change, with the one caller that may hear of it if it is not for all.
pub(in crate::mcp) type Addressed = (Change, Option<TenantId>);

pub(in crate::mcp) struct Changes {
    sender: broadcast::Sender<Addressed>,
    pub(in crate::mcp) listeners: Listeners,
    listed_early: AtomicBool,
}

impl Changes {
    pub(in crate::mcp) fn new() -> Self {
        Self {
            sender: broadcast::Sender::new(BACKLOG),
            listeners: Listeners::default(),
            listed_early: AtomicBool::new(false),
        }
    }

    pub(in crate::mcp) fn subscribe(&self) -> broadcast::Receiver<Addressed> {
        self.sender.subscribe()
    }

    /// Turns each new snapshot of the catalog into notices.
    pub(in crate::mcp) async fn follow(&self, catalog: &Catalog) {
        const ANNOUNCED_TOGETHER: [&[List]; 3] =
            [&[List::Tools], &[List::Prompts], &[List::Resources, List::Templates]];
        let mut snapshots = catalog.subscribe();
        let mut before = snapshots.borrow_and_update().clone();
        while snapshots.changed().await.is_ok() {
            let now = snapshots.borrow_and_update().clone();
            let is_news = before.settled || self.listed_early.load(SeqCst);
            for lists in ANNOUNCED_TOGETHER {
                if is_news && lists.iter().any(|list| differs(&before, &now, *list)) {
                    self.publish(Change::List(lists[0]), None);
                }
            }
            before = now;
        }
    }

    /// Does the same for the lists that one caller's instance of a server has changed.
    pub(in crate::mcp) async fn follow_views(&self, catalog: &Catalog) {
        let mut changes = catalog.views.changes();
        loop {
            match changes.recv().await {
                Ok((tenant, List::Templates)) => self.publish(Change::List(List::Resources), Some(tenant)),
                Ok((tenant, list)) => self.publish(Change::List(list), Some(tenant)),
                Err(_) => [List::Tools, List::Prompts, List::Resources]
                    .into_iter()
                    .for_each(|it| self.publish(Change::List(it), None)),
            }
        }
    }

    pub(in crate::mcp) fn publish(&self, change: Change, only_for: Option<TenantId>) {
        // It fails when nobody listens.
        let _ = self.sender.send((change, only_for));
    }

    /// The first load is no change, unless a client has been given a list before it ended.
    pub(in crate::mcp) fn listed_early(&self) {
        self.listed_early.store(true, SeqCst);
    }
}

fn differs(before: &Snapshot, now: &Snapshot, list: List) -> bool {
    let is_same = |a: &Item, b: &Item| {
        Arc::ptr_eq(&a.component, &b.component)
            || (Arc::ptr_eq(&a.component.build, &b.component.build) && a.entry() == b.entry())
    };
    let (before, now) = (before.list(list), now.list(list));
    before.len() != now.len() || before.iter().zip(now).any(|((a_key, a), (b_key, b))| a_key != b_key || !is_same(a, b))
}

/// The URIs of the resources that one client wants to hear of.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub(in crate::mcp) struct Subscriptions(pub(in crate::mcp) BTreeSet<String>);

impl Subscriptions {
    pub(in crate::mcp) fn check_size(&self) -> Result<(), Error> {
        const MAX_BYTES: usize = 64 * 1024;
        if self.0.iter().map(|uri| 64 + uri.len()).sum::<usize>() > MAX_BYTES {
            let why = format!("the URIs of a client's subscriptions take at most {MAX_BYTES} bytes");
            return Err(Error::invalid_params(why));
        }
        Ok(())
    }
}
