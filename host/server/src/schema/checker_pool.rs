//! Keeps checker processes for the next call, and bounds how many run.

use super::checker::Checker;
use parking_lot::Mutex;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use toolcell_cell::child::Launcher;
use toolcell_core::{CallScope, Supervisor, WeakMap, system};

const MAX_IDLE: usize = 16;
const IDLE_TIME: Duration = Duration::from_secs(5);

/// A component and one of its callers.
type User = (Arc<str>, Option<Arc<str>>);

pub(crate) struct CheckerPool {
    launcher: Launcher,
    supervisor: Supervisor,
    cores: usize,
    turns: WeakMap<User, Semaphore>,
    idle: Mutex<Idle>,
}

#[derive(Default)]
struct Idle {
    /// Each with the time at which it was put back, the oldest first.
    checkers: Vec<(Checker, Instant)>,
    is_sweeper_running: bool,
}

impl CheckerPool {
    pub(crate) fn new(launcher: Launcher, supervisor: Supervisor) -> Arc<Self> {
        Arc::new(Self {
            launcher,
            supervisor,
            cores: system::cores(),
            turns: WeakMap::default(),
            idle: Mutex::default(),
        })
    }

    /// One caller of one component runs one check on each core. More would end no sooner, and would crowd out others.
    pub(super) async fn wait_for_turn(&self, scope: &CallScope) -> Option<OwnedSemaphorePermit> {
        let user = (scope.policy.name.shared().clone(), scope.caller.clone());
        self.turns.get_or_insert_with(user, || Semaphore::new(self.cores)).acquire_owned().await.ok()
    }

    pub(super) fn take_idle(&self, schema: &Arc<str>) -> Option<Checker> {
        let checkers = &mut self.idle.lock().checkers;
        let place = checkers.iter().rposition(|(checker, _)| Arc::ptr_eq(&checker.schema, schema))?;
        Some(checkers.remove(place).0)
    }

    pub(super) async fn start(&self, schema: &Arc<str>) -> std::io::Result<Checker> {
        Checker::start(&self.launcher, schema.clone()).await
    }

    pub(super) fn put_back(self: &Arc<Self>, checker: Checker) {
        if !checker.is_reusable {
            return;
        }
        let idle = &mut *self.idle.lock();
        if idle.checkers.len() == MAX_IDLE {
            idle.checkers.remove(0);
        }
        idle.checkers.push((checker, Instant::now()));
        if !std::mem::replace(&mut idle.is_sweeper_running, true) {
            self.supervisor.spawn("checkers", self.clone().sweep());
        }
    }

    /// Ends with the last idle checker, so that an idle server is never woken.
    async fn sweep(self: Arc<Self>) {
        loop {
            tokio::time::sleep(IDLE_TIME).await;
            let idle = &mut *self.idle.lock();
            idle.checkers.retain(|(_, since)| since.elapsed() < IDLE_TIME);
            idle.is_sweeper_running = !idle.checkers.is_empty();
            if !idle.is_sweeper_running {
                return;
            }
        }
    }
}
