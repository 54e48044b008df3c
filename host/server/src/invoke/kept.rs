//! The instances that wait between calls: one for each caller of a server, or of a component with `keep`.
//!
//! Admission lets one call at a time have such an instance. The call takes it out of here and puts it back at its end,
//! so one that faults or is cancelled discards it by not doing that. A server's calls share it, in `server_instances`.

use super::kept_instance::{KeptInstance, Losses, Owner};
use crate::catalog::Component;
use crate::config::Caller;
use parking_lot::Mutex;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};
use tokio_util::task::TaskTracker;
use toolcell_core::{Budget, CallScope, Charge, Count, Executor, Reclaim, Totals};

const SWEEP_INTERVAL: Duration = Duration::from_millis(500);
const REPLACED: &str = "its file or its settings have changed";
const IDLE_TOO_LONG: &str = "it was idle for longer than `keep`";
const WORKER_ENDED: &str = "its worker process has ended";

pub(super) struct KeptInstances {
    limit: Count,
    shelf: Mutex<Shelf>,
    losses: Arc<Losses>,
    /// The servers that are being given their moment to exit.
    stopping: TaskTracker,
}

#[derive(Default)]
struct Shelf {
    /// The longest idle comes first.
    idle: Vec<Idle>,
    is_sweeper_running: bool,
}

struct Idle {
    /// A replaced file or a changed grant makes a new one of these.
    version: Weak<()>,
    caller: Arc<Caller>,
    until: Option<Instant>,
    instance: KeptInstance,
    memory: Charge,
}

impl KeptInstances {
    /// They make room when one of the totals, or a share of one, is short.
    pub(super) fn new(limit: Count, totals: &Totals) -> Arc<Self> {
        let this =
            Arc::new(Self { limit, shelf: Mutex::default(), losses: Arc::default(), stopping: TaskTracker::new() });
        for budget in [&totals.memory, &totals.descriptors] {
            budget.reclaim_from(Arc::<Self>::downgrade(&this));
        }
        this
    }

    pub(super) fn count(&self) -> usize {
        self.shelf.lock().idle.len()
    }

    pub(super) fn has(&self, is_wanted: impl Fn(&KeptInstance) -> bool) -> bool {
        self.shelf.lock().idle.iter().any(|idle| is_wanted(&idle.instance))
    }

    pub(super) fn stop(&self, instance: KeptInstance) {
        // A call that is cut off by the end of the runtime has none to wait in.
        if tokio::runtime::Handle::try_current().is_ok() {
            self.stopping.spawn(instance.stop());
        }
    }

    /// Stops each server that is idle, and waits for all that are stopping.
    pub(super) async fn stop_servers(&self) {
        while let Some(idle) = self.remove_first(|idle| idle.instance.server.is_some()) {
            self.stop(idle.instance);
        }
        self.stopping.close();
        self.stopping.wait().await;
    }

    /// The caller's instance if it can still be used, or else the name for a new one.
    pub(super) fn take(
        &self,
        owner: Owner,
        component: &Component,
        caller: &Caller,
        executor: &Arc<dyn Executor>,
    ) -> KeptInstance {
        if let Some(idle) = self.remove_first(|idle| idle.instance.owner == owner) {
            let is_outdated = idle.version.as_ptr() != Arc::as_ptr(&component.version);
            // An instance may hold what its caller was allowed to read, so other rights get a new one.
            let loss = (is_outdated.then_some(REPLACED).or_else(|| idle.staleness()))
                .or((idle.caller.allow != caller.allow).then_some("the caller's rights have changed"))
                .or((!idle.instance.is_in(executor)).then_some(WORKER_ENDED));
            match loss {
                Some(why) => idle.instance.discard(why),
                None => return idle.instance,
            }
        }
        KeptInstance::new(owner, executor.clone(), self.losses.clone())
    }

    /// Without an `idle_time` it stays until it must make room.
    pub(super) fn put_back(
        self: &Arc<Self>,
        mut instance: KeptInstance,
        component: &Arc<Component>,
        caller: &Arc<Caller>,
        scope: &CallScope,
        idle_time: Option<Duration>,
    ) {
        let Some(size) = instance.measure() else {
            let why = if instance.server.is_some() { "its last call ended in a fault" } else { WORKER_ENDED };
            return instance.discard(why);
        };
        let Ok(memory) = scope.memory.charge_totals(size) else {
            return instance.discard("`total-memory` had no room for it");
        };
        let until = idle_time.map(|time| Instant::now() + time);
        let idle =
            Idle { version: Arc::downgrade(&component.version), caller: caller.clone(), until, instance, memory };
        let evicted = {
            let shelf = &mut *self.shelf.lock();
            shelf.idle.push(idle);
            if let Ok(runtime) = tokio::runtime::Handle::try_current()
                && !std::mem::replace(&mut shelf.is_sweeper_running, true)
            {
                runtime.spawn(self.clone().sweep());
            }
            (shelf.idle.len() > self.limit.0).then(|| shelf.evict())
        };
        if let Some(evicted) = evicted {
            self.stop(evicted.instance.give_up("it had to make room within `max-kept`"));
        }
    }

    /// The instance is torn down by whoever gets it, once the lock is free.
    fn remove_first(&self, is_wanted: impl Fn(&Idle) -> bool) -> Option<Idle> {
        let idle = &mut self.shelf.lock().idle;
        idle.iter().position(is_wanted).map(|place| idle.remove(place))
    }

    /// Ends with the last instance, so that an idle server is not woken for nothing.
    async fn sweep(self: Arc<Self>) {
        loop {
            tokio::time::sleep(SWEEP_INTERVAL).await;
            while let Some(stale) = self.remove_first(|idle| idle.staleness().is_some()) {
                let why = stale.staleness().unwrap_or(WORKER_ENDED);
                // The loss is on record before the teardown, which the caller's next call need not wait for.
                let lost = stale.instance.give_up(why);
                // One whose grants have changed must not use the old ones for another moment.
                if why == IDLE_TOO_LONG {
                    self.stop(lost);
                } else {
                    let _ = tokio::task::spawn_blocking(|| drop(lost)).await;
                }
            }
            let shelf = &mut *self.shelf.lock();
            shelf.is_sweeper_running = !shelf.idle.is_empty();
            if !shelf.is_sweeper_running {
                return;
            }
        }
    }
}

impl Reclaim for KeptInstances {
    fn reclaim(&self, short: &Budget) -> bool {
        let idle =
            self.remove_first(|idle| idle.memory.counts_against(short) || idle.instance.files.count_against(short));
        idle.map(|idle| idle.instance.discard("it had to make room within `total-memory` or `total-descriptors`"))
            .is_some()
    }
}

impl Shelf {
    /// Takes from the component that has most, and there from the caller that has most. So neither the many callers of
    /// one component nor one caller's many components push out an instance of anyone who has fewer.
    fn evict(&mut self) -> Idle {
        let (mut of_component, mut of_caller) = (ahash::HashMap::default(), ahash::HashMap::default());
        for (component, caller) in self.idle.iter().map(|idle| &idle.instance.owner) {
            *of_component.entry(component).or_insert(0) += 1;
            *of_caller.entry(caller).or_insert(0) += 1;
        }
        let crowding = |place: &usize| {
            let (component, caller) = &self.idle[*place].instance.owner;
            std::cmp::Reverse((of_component[component], of_caller[caller]))
        };
        let place = (0..self.idle.len()).min_by_key(crowding).unwrap_or(0);
        self.idle.remove(place)
    }
}

impl Idle {
    /// Why it can no longer be used.
    fn staleness(&self) -> Option<&'static str> {
        (self.version.strong_count() == 0)
            .then_some(REPLACED)
            .or(self.until.filter(|until| Instant::now() > *until).map(|_| IDLE_TOO_LONG))
            .or_else(|| {
                self.instance.has_ended().then_some(if self.instance.server.is_some() {
                    "it has ended"
                } else {
                    WORKER_ENDED
                })
            })
    }
}
