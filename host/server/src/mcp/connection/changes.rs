//! The changes that clients can subscribe to, from the catalog and from guests.

use crate::catalog::{Catalog, Item, Snapshot};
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

pub(in crate::mcp) struct Changes {
    sender: broadcast::Sender<Change>,
    listed_early: AtomicBool,
}

impl Changes {
    pub(in crate::mcp) fn new() -> Self {
        Self { sender: broadcast::Sender::new(BACKLOG), listed_early: AtomicBool::new(false) }
    }

    pub(in crate::mcp) fn subscribe(&self) -> broadcast::Receiver<Change> {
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
                    self.publish(Change::List(lists[0]));
                }
            }
            before = now;
        }
    }

    pub(in crate::mcp) fn publish(&self, change: Change) {
        // It fails when nobody listens.
        let _ = self.sender.send(change);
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
