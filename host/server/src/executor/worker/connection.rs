//! The server's end of one worker: it routes frames to their calls, and ends the process.

use super::launch::Launched;
use super::watchdog::{self, Watchdog};
use crate::catalog::Component;
use ahash::HashMap;
use bytes::Bytes;
use parking_lot::Mutex;
use std::io::ErrorKind;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};
use tokio::sync::{Notify, OwnedSemaphorePermit, mpsc};
use toolcell_cell::EngineKind;
use toolcell_cell::child::Child;
use toolcell_cell::child::channel::{self, Queued, Receiver};
use toolcell_cell::child::frames::{FromWorker, ToWorker};
use toolcell_core::lane::LARGE;
use toolcell_core::{CallScope, Charge, Fault, FaultKind, InstanceId, Policy};
use tracing::Instrument;

/// A worker has this long to confirm that it has stopped a call. Only one that hangs or lies needs more than moments.
const CANCEL_PATIENCE: Duration = Duration::from_secs(5);
/// What waits for a worker is paid for from the totals, so it must take each frame within this time.
const READ_PATIENCE: Duration = Duration::from_secs(10);
/// A call takes in its frames without waiting for anything, so a worker that floods it only waits its turn.
const FRAMES_PER_CALL: usize = 16;

pub(super) const UNREADABLE: &str = "sent a frame that cannot be read";

/// A frame for one call. It is an error if the totals have no room for it.
pub(super) type Delivery = Result<Queued, Fault>;

pub(in crate::executor) struct Worker {
    outbox: mpsc::UnboundedSender<Queued>,
    keeps_instances: bool,
    pub(super) engine: EngineKind,
    state: Mutex<WorkerState>,
    /// Wakes the supervising task, when there is a reason to end the process.
    ending: Notify,
}

struct WorkerState {
    calls: HashMap<u64, Route>,
    last_call: u64,
    /// The most calls and kept instances that it has had at once.
    most_cells: usize,
    leases: usize,
    /// The size of each instance that it keeps. While it has any, it does not leave for being idle.
    kept: HashMap<InstanceId, usize>,
    last_used: Instant,
    /// It takes no new calls, and leaves when it has none.
    is_retired: bool,
    /// Its pool is gone. The system may end it with the thread that started it, and that is no failure to report.
    is_abandoned: bool,
    has_answered: bool,
    /// The next call must know this before the exit status, which `failure` may wait for.
    has_failed: bool,
    /// Why it had to go, as the end of a sentence that starts "the worker".
    failure: Option<String>,
    paid: usize,
    /// The most that was paid for since the watchdog last looked, if there was a call.
    peak_paid: Option<usize>,
}

enum Route {
    Running(mpsc::Sender<Delivery>, Arc<CallScope>),
    Cancelled(Instant),
}

/// Of two workers, the one whose activity is less makes room for another.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Activity {
    pub(super) has_state: bool,
    pub(super) is_busy: bool,
    last_used: Instant,
}

/// Keeps a worker from leaving.
pub(in crate::executor) struct WorkerLease(pub(in crate::executor) Arc<Worker>);

impl Worker {
    /// The process lives until it fails, is retired or idle, or `component` has been replaced and has no calls left.
    pub(super) fn supervise(
        Launched { child, code_size, engine }: Launched,
        component: &Component,
        place: OwnedSemaphorePermit,
    ) -> WorkerLease {
        let (policy, keeps_instances) =
            (&component.policy, component.keep().is_some() || component.kind == toolcell_cell::Kind::Server);
        let (outbox, queue) = mpsc::unbounded_channel();
        let state = WorkerState {
            calls: HashMap::default(),
            last_call: 0,
            most_cells: 0,
            leases: 1,
            kept: HashMap::default(),
            last_used: Instant::now(),
            is_retired: false,
            is_abandoned: false,
            has_answered: false,
            has_failed: false,
            failure: None,
            paid: 0,
            peak_paid: None,
        };
        let this = Arc::new(Self { outbox, keeps_instances, engine, state: Mutex::new(state), ending: Notify::new() });
        let Child { mut process, sender, receiver } = child;
        let pid = process.id().unwrap_or_default();
        let span = tracing::error_span!(parent: None, "worker", component = policy.name.as_str(), pid);
        let limits = policy.limits().clone();
        let policy = Arc::downgrade(policy);
        let worker = this.clone();
        let life = async move {
            tracing::debug!("a worker started");
            let failure = tokio::select! {
                biased;
                // This comes first, as a flood of frames would use up the task's budget before its timer is looked at.
                why = worker.watch(Watchdog::new(pid, code_size, &limits), policy, limits.worker_timeout.0) => why,
                sent = sender.send_all(queue, READ_PATIENCE) => Some(match sent {
                    Err(error) if error.kind() == ErrorKind::TimedOut => "hung: it stopped reading".to_owned(),
                    _ => "died".to_owned(),
                }),
                why = worker.route_frames(receiver, FromWorker::max_length(&limits)) => Some(why.to_owned()),
            };
            worker.state.lock().has_failed = failure.is_some();
            worker.retire();
            let _ = process.start_kill();
            let status = process.wait().await.map(|status| format!(" ({status})")).unwrap_or_default();
            let failure = failure.map(|why| if why == "died" { why + &status } else { why });
            let is_abandoned = worker.state.lock().is_abandoned;
            match failure.as_ref().filter(|_| !is_abandoned) {
                Some(why) => tracing::error!("the worker {why}"),
                None => tracing::debug!("a worker left"),
            }
            worker.end(failure);
            drop(place);
        };
        tokio::spawn(life.instrument(span));
        WorkerLease(this)
    }

    pub(super) fn lease(self: &Arc<Self>) -> Option<WorkerLease> {
        let state = &mut *self.state.lock();
        state.leases += usize::from(!state.is_retired);
        (!state.is_retired).then(|| WorkerLease(self.clone()))
    }

    pub(super) fn retire(&self) {
        self.state.lock().is_retired = true;
        self.ending.notify_one();
    }

    /// Retires it if its activity passes `test`. No call can come between the two.
    pub(super) fn retire_if(&self, test: impl FnOnce(Activity) -> bool) {
        let state = &mut *self.state.lock();
        if self.activity_in(state).is_some_and(test) {
            state.is_retired = true;
            self.ending.notify_one();
        }
    }

    pub(super) fn abandon(&self) {
        self.state.lock().is_abandoned = true;
    }

    /// A worker that is leaving gives `None`.
    pub(super) fn activity(&self) -> Option<Activity> {
        self.activity_in(&self.state.lock())
    }

    fn activity_in(&self, WorkerState { is_retired, kept, leases, last_used, .. }: &WorkerState) -> Option<Activity> {
        let has_state = !kept.is_empty() || (self.keeps_instances && *leases > 0);
        (!is_retired).then_some(Activity { has_state, is_busy: *leases > 0, last_used: *last_used })
    }

    pub(super) fn has_one_call(&self) -> bool {
        self.state.lock().calls.len() == 1
    }

    /// Whether it had to go without ever having answered a call.
    pub(super) fn has_failed_at_once(&self) -> bool {
        let state = self.state.lock();
        (state.has_failed || state.failure.is_some()) && !state.has_answered
    }

    /// Ends the process, and with it all of its calls. `why` completes a sentence that starts "the worker".
    pub(super) fn condemn(&self, why: &str) -> Fault {
        self.state.lock().failure.get_or_insert_with(|| why.into());
        self.retire();
        self.loss()
    }

    /// The fault of a call whose worker is gone.
    pub(super) fn loss(&self) -> Fault {
        let state = self.state.lock();
        Fault::new(
            FaultKind::Worker,
            format_args!("was lost, as its worker {}", state.failure.as_deref().unwrap_or("left")),
        )
    }

    /// Gives a new call its number, and the frames that the worker sends for it.
    pub(super) fn open(&self, scope: &Arc<CallScope>) -> (u64, mpsc::Receiver<Delivery>) {
        let (sender, frames) = mpsc::channel(FRAMES_PER_CALL);
        let state = &mut *self.state.lock();
        state.last_call += 1;
        // The outbox closes without a failure when the runtime ends, and servers are stopped after that.
        if state.failure.is_none() && !self.outbox.is_closed() {
            state.calls.insert(state.last_call, Route::Running(sender, scope.clone()));
        }
        state.most_cells = state.most_cells.max(state.calls.len() + state.kept.len());
        (state.last_call, frames)
    }

    /// Unless the call has had its last frame, the worker is told to stop it, and must confirm that.
    pub(super) fn close(&self, call: u64, is_done: bool) {
        let state = &mut *self.state.lock();
        if is_done {
            state.has_answered = true;
            state.calls.remove(&call);
        } else if let Some(route) = state.calls.get_mut(&call) {
            *route = Route::Cancelled(Instant::now());
            self.send(channel::encode(&(call, ToWorker::Cancel)), None);
        }
    }

    pub(super) fn send(&self, frame: Bytes, charge: Option<Charge>) {
        // If the worker is gone, the call hears of that by the end of its frames.
        let _ = self.outbox.send((frame, charge));
    }

    /// Notes that a call now pays for `now` bytes in the worker, in place of `before`.
    pub(super) fn update_paid(&self, before: usize, now: usize) {
        let state = &mut *self.state.lock();
        state.paid = state.paid - before + now;
        state.peak_paid = state.peak_paid.max(Some(state.paid));
    }

    pub(super) fn size_of_kept(&self, instance: InstanceId) -> Option<usize> {
        let state = self.state.lock();
        state.kept.get(&instance).copied().filter(|_| !state.is_retired)
    }

    /// Notes the size of a kept instance, or with `None` that there is no such instance any more.
    pub(super) fn note_kept(&self, instance: InstanceId, size: Option<usize>) {
        let before = {
            let kept = &mut self.state.lock().kept;
            match size {
                Some(size) => kept.insert(instance, size),
                None => kept.remove(&instance),
            }
        };
        self.update_paid(before.unwrap_or(0), size.unwrap_or(0));
    }

    fn end(&self, failure: Option<String>) {
        let state = &mut *self.state.lock();
        state.failure = state.failure.take().or(failure);
        state.calls.clear();
    }

    /// Ends with the reason why no more frames can be taken.
    ///
    /// A frame is paid for once it is whole, so each worker can make the server hold one that nobody has paid for.
    async fn route_frames(&self, mut receiver: Receiver, max_length: usize) -> &'static str {
        loop {
            let frame = match receiver.frame(max_length).await {
                Ok(frame) => frame,
                Err(error) if error.kind() == ErrorKind::InvalidData => return "sent a frame that is too long",
                Err(_) => return "died",
            };
            // Many frames can come with one read, and a flood of them must not keep this thread from other tasks.
            tokio::task::coop::consume_budget().await;
            let Some((call, has_message)) = FromWorker::address(&frame) else { return UNREADABLE };
            if !has_message && self.confirm_cancellation(call) {
                continue;
            }
            let (taker, payer) = match self.state.lock().calls.get(&call) {
                Some(Route::Running(taker, scope)) => (taker.clone(), (frame.len() > LARGE).then(|| scope.clone())),
                Some(Route::Cancelled(_)) => continue,
                None => return "spoke for a call that it does not have",
            };
            // The lock must be free by now, since a charge may discard an instance that this worker keeps.
            let charge = payer.map(|scope| scope.memory.charge_totals(frame.len())).transpose();
            // The call may just have been cancelled.
            let _ = taker.send(charge.map(|charge| (frame, charge))).await;
        }
    }

    fn confirm_cancellation(&self, call: u64) -> bool {
        let calls = &mut self.state.lock().calls;
        matches!(calls.get(&call), Some(Route::Cancelled(_))) && calls.remove(&call).is_some()
    }

    /// Ends when the worker is to go, with the reason if that is a failure.
    async fn watch(&self, mut watchdog: Watchdog, policy: Weak<Policy>, idle_time: Duration) -> Option<String> {
        loop {
            let is_due = tokio::time::timeout(watchdog::INTERVAL, self.ending.notified()).await.is_err();
            let (paid, most_cells) = {
                let state = &mut *self.state.lock();
                let is_overdue =
                    |route: &Route| matches!(route, Route::Cancelled(since) if since.elapsed() > CANCEL_PATIENCE);
                if state.calls.values().any(is_overdue) {
                    state.failure.get_or_insert_with(|| "hung: it did not stop a call when it was told to".into());
                }
                state.is_retired |= state.leases == 0
                    && (policy.strong_count() == 0 || (state.kept.is_empty() && state.last_used.elapsed() > idle_time));
                if state.failure.is_some() || (state.is_retired && state.leases == 0) {
                    return state.failure.clone();
                }
                if !is_due {
                    continue;
                }
                let paid_now = (!state.calls.is_empty() || state.paid > 0).then_some(state.paid);
                (std::mem::replace(&mut state.peak_paid, paid_now), state.most_cells)
            };
            if let Err(why) = watchdog.check(paid, most_cells) {
                return Some(why);
            }
        }
    }
}

impl Drop for WorkerLease {
    fn drop(&mut self) {
        let state = &mut *self.0.state.lock();
        state.leases -= 1;
        state.last_used = Instant::now();
        if state.is_retired && state.leases == 0 {
            self.0.ending.notify_one();
        }
    }
}
