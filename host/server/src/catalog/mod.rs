//! From files to an immutable snapshot of named tools, kept up to date as the files change.

mod builder;
mod claims;
mod component;
mod item;
mod loader;
pub(crate) mod lock;
mod scan;
mod search;
pub(crate) mod server_lists;
mod settings_files;
mod snapshot;
mod template;
mod views;
mod watcher;

use crate::config::{Caller, Config};
pub(crate) use builder::{Build, Builder, FirstTier, optimiser};
pub(crate) use component::Component;
pub(crate) use item::Item;
pub use scan::{Found, scan, scan_existing, shown};
pub(crate) use server_lists::{ListServer, ServerLists};
pub(crate) use snapshot::Snapshot;
use toolcell_core::{List, Supervisor, Totals};
pub(crate) use views::{OwnLists, Views};

use std::sync::Arc;
use std::time::Duration;
use tokio::sync::{Notify, watch};

/// Many clients list once and wait ten seconds at most.
const FIRST_LOAD_PATIENCE: Duration = Duration::from_secs(8);

#[derive(Clone)]
pub(crate) struct Catalog {
    configs: watch::Receiver<Arc<Config>>,
    snapshots: watch::Receiver<Arc<Snapshot>>,
    reload: Arc<Notify>,
    builder: Arc<Builder>,
    pub(crate) views: Arc<Views>,
}

impl Catalog {
    /// Returns at once. Loading goes on in a thread of its own, until the supervisor stops.
    ///
    /// `config_sender` has the first config, and gets each later one.
    pub(crate) fn start(
        config_sender: watch::Sender<Arc<Config>>,
        (builder, lister): (Arc<Builder>, Arc<dyn ListServer>),
        totals: Arc<Totals>,
        supervisor: &Supervisor,
    ) -> anyhow::Result<Self> {
        let (sender, snapshots) = watch::channel(Arc::default());
        let this = Self {
            configs: config_sender.subscribe(),
            snapshots,
            reload: Arc::default(),
            builder: builder.clone(),
            views: Arc::default(),
        };
        let outlets = loader::Outlets { configs: config_sender, snapshots: sender, views: this.views.clone() };
        loader::Loader::new((builder, lister), totals, outlets, this.reload.clone())?.start(supervisor)?;
        Ok(this)
    }

    /// The config in force, and each one after it.
    pub(crate) fn configs(&self) -> watch::Receiver<Arc<Config>> {
        self.configs.clone()
    }

    pub(crate) fn config_has(&self, test: impl FnOnce(&Config) -> bool) -> bool {
        test(&self.configs.borrow())
    }

    /// Has the loader read the config and the lock file again, whether or not they seem to have changed.
    pub(crate) fn reload(&self) {
        self.reload.notify_one();
    }

    /// Leaves the files that are still on baseline code to a process that outlives this one.
    pub(crate) fn hand_over_optimising(&self) -> anyhow::Result<()> {
        optimiser::start(&self.builder, self.now().components.iter().map(|it| (&*it.build, it.policy.limits())))
    }

    pub(crate) fn now(&self) -> Arc<Snapshot> {
        self.snapshots.borrow().clone()
    }

    /// The same, with the lists that this caller's own instances of servers have changed to.
    pub(crate) fn now_for(&self, caller: &Caller) -> Arc<Snapshot> {
        self.views.of(caller, self.now())
    }

    /// Whether a request that comes now could be for a kept instance.
    pub(crate) fn may_keep_instances(&self) -> bool {
        let snapshot = self.snapshots.borrow();
        snapshot.keeps_instances || !snapshot.settled || snapshot.is_loading()
    }

    pub(crate) fn subscribe(&self) -> watch::Receiver<Arc<Snapshot>> {
        self.snapshots.clone()
    }

    /// The snapshot once the first load is done, or as it is when that takes too long.
    pub(crate) async fn loaded(&self, caller: &Caller) -> Arc<Snapshot> {
        let _ = tokio::time::timeout(FIRST_LOAD_PATIENCE, self.when(|snapshot| snapshot.settled)).await;
        self.now_for(caller)
    }

    /// The first snapshot that passes `test`, or the last one if the loader stops before that.
    pub(crate) async fn when(&self, test: impl Fn(&Snapshot) -> bool) -> Arc<Snapshot> {
        let found = self.subscribe().wait_for(|snapshot| test(snapshot)).await.map(|snapshot| snapshot.clone());
        found.unwrap_or_else(|_| self.now())
    }

    /// A tool or a prompt by its listed name. Waits if a component that is loading may bring it.
    pub(crate) async fn find(&self, list: List, name: &str, caller: &Caller) -> Option<Item> {
        let mut snapshot = self.now_for(caller);
        if !snapshot.list(list).contains_key(name) {
            let common =
                self.when(|snapshot| snapshot.list(list).contains_key(name) || !snapshot.may_bring(name)).await;
            snapshot = self.views.of(caller, common);
        }
        // A bare name may yet be contested by a file that has not been read.
        if !snapshot.settled && snapshot.list(list).get(name)?.component.prefix.is_empty() {
            snapshot = self.loaded(caller).await;
        }
        snapshot.list(list).get(name).cloned()
    }
}
