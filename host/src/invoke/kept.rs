//! The instances that `keep` holds between calls: one for each caller of a component.
//!
//! Admission lets one call at a time have such an instance. The call takes it out of here and puts it back at its end,
//! so one that faults or is cancelled discards it by not doing that.

use crate::catalog::Component;
use crate::config::{Caller, Count};
use crate::guest::KeptCell;
use crate::runtime::{Budget, Charge, Reclaim};
use crate::sandbox::CallScope;
use crate::worker::RemoteCell;
use parking_lot::Mutex;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

const SWEEP_INTERVAL: Duration = Duration::from_millis(500);

pub(super) enum Kept {
    Here(KeptCell),
    InWorker(RemoteCell),
}

pub(super) struct KeptInstances {
    limit: Count,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The longest idle comes first.
    idle: Vec<Idle>,
    is_sweeper_running: bool,
}

struct Idle {
    /// A replaced file or a changed grant makes a new one of these.
    component: Weak<Component>,
    caller: Arc<Caller>,
    until: Instant,
    instance: Kept,
    memory: Charge,
}

impl KeptInstances {
    /// They make room when `memory` or one of its shares is short.
    pub(super) fn new(limit: Count, memory: &Budget) -> Arc<Self> {
        let this = Arc::new(Self { limit, state: Mutex::default() });
        memory.reclaim_from(Arc::<Self>::downgrade(&this));
        this
    }

    pub(super) fn count(&self) -> usize {
        self.state.lock().idle.len()
    }

    /// An instance may hold what its caller was allowed to read, so other rights get a new one.
    pub(super) fn take(&self, component: &Arc<Component>, caller: &Caller) -> Option<Kept> {
        let idle =
            self.remove_first(|idle| idle.component.as_ptr() == Arc::as_ptr(component) && idle.caller.id == caller.id)?;
        (!idle.is_stale() && idle.caller.allow == caller.allow).then_some(idle.instance)
    }

    /// An instance that the totals have no room for is discarded.
    pub(super) fn put_back(
        self: &Arc<Self>,
        instance: Kept,
        component: &Arc<Component>,
        caller: &Arc<Caller>,
        scope: &CallScope,
    ) {
        let size = match &instance {
            Kept::Here(cell) => cell.size(),
            Kept::InWorker(cell) => cell.size(),
        };
        let memory = size.and_then(|size| scope.memory.charge_totals(size).ok());
        let Some((memory, keep)) = memory.zip(component.keep()) else { return };
        let idle = Idle {
            component: Arc::downgrade(component),
            caller: caller.clone(),
            until: Instant::now() + keep,
            instance,
            memory,
        };
        let _evicted = {
            let state = &mut *self.state.lock();
            state.idle.push(idle);
            if !std::mem::replace(&mut state.is_sweeper_running, true) {
                tokio::spawn(self.clone().sweep());
            }
            (state.idle.len() > self.limit.0).then(|| state.idle.remove(0))
        };
    }

    /// The instance is torn down by whoever gets it, once the lock is free.
    fn remove_first(&self, is_wanted: impl Fn(&Idle) -> bool) -> Option<Idle> {
        let idle = &mut self.state.lock().idle;
        idle.iter().position(is_wanted).map(|place| idle.remove(place))
    }

    /// Ends with the last instance, so that an idle server is not woken for nothing.
    async fn sweep(self: Arc<Self>) {
        loop {
            tokio::time::sleep(SWEEP_INTERVAL).await;
            while let Some(stale) = self.remove_first(Idle::is_stale) {
                let _ = tokio::task::spawn_blocking(|| drop(stale)).await;
            }
            let state = &mut *self.state.lock();
            state.is_sweeper_running = !state.idle.is_empty();
            if !state.is_sweeper_running {
                return;
            }
        }
    }
}

impl Reclaim for KeptInstances {
    fn reclaim(&self, short: &Budget) -> bool {
        self.remove_first(|idle| idle.memory.counts_against(short)).is_some()
    }
}

impl Idle {
    fn is_stale(&self) -> bool {
        let is_lost = matches!(&self.instance, Kept::InWorker(cell) if cell.is_lost());
        is_lost || self.component.strong_count() == 0 || Instant::now() > self.until
    }
}
