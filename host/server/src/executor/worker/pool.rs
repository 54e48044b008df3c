//! Which worker a call goes to. One is started at a component's first call, and their number is bounded.

use super::connection::{Worker, WorkerLease};
use super::launch::launch;
use crate::catalog::{Builder, Component};
use ahash::HashMap;
use parking_lot::Mutex;
use std::sync::{Arc, Weak};
use std::time::Duration;
use tokio::runtime::Handle;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, sleep_until, timeout};
use tokio_util::task::AbortOnDropHandle;
use toolcell_cell::EngineKind;
use toolcell_core::{Count, Fault, FaultKind, Limits, Policy};

/// After a second worker in a row has failed without an answer, the next waits this long, and then twice as long.
const FIRST_BACKOFF: Duration = Duration::from_millis(100);
const MAX_BACKOFF: Duration = Duration::from_secs(5);
/// A component that finds no place asks one more worker to make room each time that this has passed.
const EVICTION_INTERVAL: Duration = Duration::from_secs(1);
/// If there was none to ask, it looks again after this time.
const NEXT_LOOK: Duration = Duration::from_millis(50);

pub(crate) struct Workers {
    builder: Arc<Builder>,
    limits: Limits,
    /// A worker's socket is served here, whichever lane its first call was in.
    fast_lane: Handle,
    places: Arc<Semaphore>,
    /// By the address of the policy, which is new for each version of a file and of its settings.
    seats: Mutex<HashMap<usize, Arc<Seat>>>,
}

/// Why a call has no executor.
pub(crate) enum Unavailable {
    AllWorkersBusy(Count),
    Failed(Fault),
}

/// The workers of one version of one component, one after the other.
struct Seat {
    /// This also keeps the policy's address from being used again.
    policy: Weak<Policy>,
    worker: Mutex<Option<Arc<Worker>>>,
    /// It is held while a worker starts.
    backoff: tokio::sync::Mutex<Backoff>,
}

struct Backoff {
    failures: u32,
    until: Instant,
}

/// Which workers may have to leave, to make room for a call's.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Eviction {
    Any,
    /// This is for a nested call, as a busy worker may be the one that waits for it.
    IdleOnly,
}

impl Drop for Workers {
    fn drop(&mut self) {
        self.seats.lock().values().for_each(|seat| seat.worker.lock().iter().for_each(|worker| worker.abandon()));
    }
}

impl Workers {
    pub(crate) fn new(builder: Arc<Builder>, limits: &Limits) -> Self {
        Self {
            builder,
            limits: limits.clone(),
            fast_lane: Handle::current(),
            places: Arc::new(Semaphore::new(limits.max_workers.0)),
            seats: Mutex::default(),
        }
    }

    pub(crate) fn count(&self) -> usize {
        self.limits.max_workers.0 - self.places.available_permits()
    }

    /// `patience` bounds the wait for a place among `max-workers`.
    pub(crate) async fn lease(
        &self,
        component: &Arc<Component>,
        patience: Duration,
        eviction: Eviction,
    ) -> Result<WorkerLease, Unavailable> {
        let seat = self.seat(&component.policy);
        if let Some(worker) = seat.worker.lock().as_ref().filter(|worker| worker.engine == EngineKind::Baseline)
            && !component.build.is_on_baseline()
        {
            // A worker with baseline code finishes its calls beside its successor. So it stays while there is no place
            // for another, and while it keeps an instance.
            worker.retire_if(|activity| !activity.has_state && self.places.available_permits() > 0);
        }
        match seat.lease() {
            Some(lease) => Ok(lease),
            None => Box::pin(self.start(&seat, component, Instant::now() + patience, eviction)).await,
        }
    }

    fn seat(&self, policy: &Arc<Policy>) -> Arc<Seat> {
        let seats = &mut *self.seats.lock();
        if let Some(seat) = seats.get(&Arc::as_ptr(policy).addr()) {
            return seat.clone();
        }
        seats.retain(|_, seat| seat.policy.strong_count() > 0);
        let backoff = Backoff { failures: 0, until: Instant::now() }.into();
        let seat = Arc::new(Seat { policy: Arc::downgrade(policy), worker: Mutex::default(), backoff });
        seats.insert(Arc::as_ptr(policy).addr(), seat.clone());
        seat
    }

    async fn start(
        &self,
        seat: &Seat,
        component: &Arc<Component>,
        give_up: Instant,
        eviction: Eviction,
    ) -> Result<WorkerLease, Unavailable> {
        let mut backoff = seat.backoff.lock().await;
        if let Some(lease) = seat.lease() {
            return Ok(lease);
        }
        if let Some(last) = seat.worker.lock().take() {
            backoff.note(last.has_failed_at_once());
        }
        if backoff.until > give_up {
            return Err(Unavailable::Failed(Fault::new(
                FaultKind::Worker,
                "has no worker, as each one fails; try again later",
            )));
        }
        sleep_until(backoff.until).await;
        let place = self.place(give_up, eviction).await.ok_or(Unavailable::AllWorkersBusy(self.limits.max_workers))?;
        let (builder, component) = (self.builder.clone(), component.clone());
        let start = async move { Ok(Worker::supervise(launch(&builder, &component).await?, &component, place)) };
        let started: Result<anyhow::Result<_>, _> = AbortOnDropHandle::new(self.fast_lane.spawn(start)).await;
        let lease = started.unwrap_or_else(|error| Err(error.into())).map_err(|error| {
            backoff.note(true);
            tracing::error!("its worker could not start: {error:#}");
            Unavailable::Failed(Fault::new(FaultKind::Worker, "has no worker, as one could not start"))
        })?;
        *seat.worker.lock() = Some(lease.0.clone());
        Ok(lease)
    }

    /// Has a worker make room: one without kept instances before one with any, an idle one before a busy one, and of
    /// those the one that has been idle longest. A busy one leaves once its calls have ended.
    async fn place(&self, give_up: Instant, eviction: Eviction) -> Option<OwnedSemaphorePermit> {
        if let Ok(place) = self.places.clone().try_acquire_owned() {
            return Some(place);
        }
        let mut place = std::pin::pin!(self.places.clone().acquire_owned());
        while Instant::now() < give_up {
            let workers: Vec<_> = self.seats.lock().values().filter_map(|seat| seat.worker.lock().clone()).collect();
            let staying: Vec<_> = workers.iter().filter_map(|worker| Some((worker.activity()?, worker))).collect();
            // A place whose worker is starting or leaving may yet be had with no loss of state.
            let may_spare_state = staying.len() < self.limits.max_workers.0
                && eviction == Eviction::Any
                && give_up - Instant::now() > EVICTION_INTERVAL;
            let candidates = staying.into_iter().filter(|(activity, _)| !activity.is_busy || eviction == Eviction::Any);
            let wait = match candidates.min_by_key(|(activity, _)| *activity) {
                Some((activity, worker)) if !(activity.has_state && may_spare_state) => {
                    worker.retire();
                    EVICTION_INTERVAL
                }
                _ => NEXT_LOOK,
            };
            if let Ok(place) = timeout(wait.min(give_up - Instant::now()), &mut place).await {
                return place.ok();
            }
        }
        None
    }
}

impl Seat {
    fn lease(&self) -> Option<WorkerLease> {
        self.worker.lock().as_ref()?.lease()
    }
}

impl Backoff {
    fn note(&mut self, has_failed: bool) {
        self.failures = if has_failed { self.failures + 1 } else { 0 };
        if let Some(doublings) = self.failures.checked_sub(2) {
            let wait = MAX_BACKOFF.min(FIRST_BACKOFF * (1 << doublings.min(10)));
            tracing::warn!("{} workers in a row have failed, so the next starts in {wait:?}", self.failures);
            self.until = Instant::now() + wait;
        }
    }
}
