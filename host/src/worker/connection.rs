//! The host's end of one worker: it routes frames to their calls, and ends the process.

use super::frames::{FromWorker, ToWorker};
use super::launch::{Input, Launched};
use super::watchdog::{self, Watchdog};
use super::wire::{self, Queued};
use crate::runtime::Charge;
use crate::runtime::lane::LARGE;
use crate::sandbox::{CallScope, Fault, FaultKind, Policy};
use ahash::HashMap;
use parking_lot::Mutex;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};
use tokio::io::AsyncReadExt;
use tokio::sync::{Notify, OwnedSemaphorePermit, mpsc};
use tracing::Instrument;

/// A worker has this long to confirm that it has stopped a call. Only one that hangs or lies needs more than moments.
const CANCEL_PATIENCE: Duration = Duration::from_secs(5);
/// A call takes in its frames without waiting for anything, so a worker that floods it only waits its turn.
const FRAMES_PER_CALL: usize = 16;

/// A frame for one call. It is an error if the totals have no room for it.
pub(super) type Delivery = Result<Queued, Fault>;

pub(super) struct Worker {
    outbox: mpsc::UnboundedSender<Queued>,
    state: Mutex<State>,
    /// Wakes the supervising task, when there is a reason to end the process.
    ending: Notify,
}

struct State {
    calls: HashMap<u64, Route>,
    last_call: u64,
    leases: usize,
    /// While it keeps instances, it does not leave for being idle.
    kept: isize,
    last_used: Instant,
    /// It takes no new calls, and leaves when it has none.
    is_retired: bool,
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

/// Keeps a worker from leaving.
pub struct Lease(pub(super) Arc<Worker>);

impl Worker {
    /// The process lives until it fails, is retired or idle, or `policy` has been replaced and has no calls left.
    pub(super) fn supervise(launched: Launched, policy: &Arc<Policy>, place: OwnedSemaphorePermit) -> Lease {
        let (outbox, queue) = mpsc::unbounded_channel();
        let state = State {
            calls: HashMap::default(),
            last_call: 0,
            leases: 1,
            kept: 0,
            last_used: Instant::now(),
            is_retired: false,
            has_answered: false,
            has_failed: false,
            failure: None,
            paid: 0,
            peak_paid: None,
        };
        let this = Arc::new(Self { outbox, state: Mutex::new(state), ending: Notify::new() });
        let Launched { mut process, input, output, scratch } = launched;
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
                why = worker.watch(Watchdog::new(pid, &limits), policy, limits.worker_timeout.0) => why,
                _ = wire::write_all(output, queue) => Some("died".to_owned()),
                why = worker.route_frames(input, FromWorker::max_length(&limits)) => Some(why.to_owned()),
            };
            worker.state.lock().has_failed = failure.is_some();
            worker.retire();
            let _ = process.start_kill();
            let status = process.wait().await.map(|status| format!(" ({status})")).unwrap_or_default();
            let failure = failure.map(|why| if why == "died" { why + &status } else { why });
            match &failure {
                Some(why) => tracing::error!("the worker {why}"),
                None => tracing::debug!("a worker left"),
            }
            worker.end(failure);
            let _ = tokio::task::spawn_blocking(|| drop((scratch, place))).await;
        };
        tokio::spawn(life.instrument(span));
        Lease(this)
    }

    pub(super) fn lease(self: &Arc<Self>) -> Option<Lease> {
        let state = &mut *self.state.lock();
        state.leases += usize::from(!state.is_retired);
        (!state.is_retired).then(|| Lease(self.clone()))
    }

    pub(super) fn retire(&self) {
        self.state.lock().is_retired = true;
        self.ending.notify_one();
    }

    /// Whether it has calls, and when it last ended one. A worker that is leaving gives `None`.
    pub(super) fn activity(&self) -> Option<(bool, Instant)> {
        let state = self.state.lock();
        (!state.is_retired).then_some((state.leases > 0, state.last_used))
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
        if state.failure.is_none() {
            state.calls.insert(state.last_call, Route::Running(sender, scope.clone()));
        }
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
            self.send(wire::encode(call, &ToWorker::Cancel), None);
        }
    }

    pub(super) fn send(&self, frame: Vec<u8>, charge: Option<Charge>) {
        // If the worker is gone, the call hears of that by the end of its frames.
        let _ = self.outbox.send((frame, charge));
    }

    /// Notes that a call now pays for `now` bytes in the worker, in place of `before`.
    pub(super) fn update_paid(&self, before: usize, now: usize) {
        let state = &mut *self.state.lock();
        state.paid = state.paid - before + now;
        state.peak_paid = state.peak_paid.max(Some(state.paid));
    }

    pub(super) fn count_kept(&self, change: isize) {
        self.state.lock().kept += change;
    }

    fn end(&self, failure: Option<String>) {
        let state = &mut *self.state.lock();
        state.failure = state.failure.take().or(failure);
        state.calls.clear();
    }

    /// Ends with the reason why no more frames can be taken.
    async fn route_frames(&self, mut input: Input, max_length: usize) -> &'static str {
        loop {
            let Ok((call, length)) = wire::read_header(&mut input).await else { return "died" };
            if length > max_length {
                return "sent a frame that is too long";
            }
            // An empty frame confirms a cancellation. It comes after all others of its call.
            if length == 0 && self.confirm_cancellation(call) {
                tokio::task::coop::consume_budget().await;
                continue;
            }
            let taker = match self.state.lock().calls.get(&call) {
                Some(Route::Running(sender, scope)) => Some((sender.clone(), (length > LARGE).then(|| scope.clone()))),
                Some(Route::Cancelled(_)) => None,
                None => return "spoke for a call that it does not have",
            };
            // The lock must be free by now, since a charge may discard an instance that this worker keeps.
            let taker =
                taker.map(|(sender, payer)| (sender, payer.map(|it| it.memory.charge_totals(length)).transpose()));
            let delivery = match taker {
                Some((sender, Ok(charge))) => {
                    wire::read_body(&mut input, length).await.map(|bytes| Some((sender, Ok((bytes, charge)))))
                }
                Some((sender, Err(fault))) => skip(&mut input, length).await.map(|()| Some((sender, Err(fault)))),
                None => skip(&mut input, length).await.map(|()| None),
            };
            match delivery {
                // The call may just have been cancelled.
                Ok(Some((sender, delivery))) => drop(sender.send(delivery).await),
                Ok(None) => tokio::task::coop::consume_budget().await,
                Err(_) => return "died",
            }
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
            let paid = {
                let state = &mut *self.state.lock();
                let is_overdue =
                    |route: &Route| matches!(route, Route::Cancelled(since) if since.elapsed() > CANCEL_PATIENCE);
                if state.calls.values().any(is_overdue) {
                    state.failure.get_or_insert_with(|| "hung: it did not stop a call when it was told to".into());
                }
                state.is_retired |= state.leases == 0
                    && (policy.strong_count() == 0 || (state.kept == 0 && state.last_used.elapsed() > idle_time));
                if state.failure.is_some() || (state.is_retired && state.leases == 0) {
                    return state.failure.clone();
                }
                if !is_due {
                    continue;
                }
                std::mem::replace(
                    &mut state.peak_paid,
                    (!state.calls.is_empty() || state.paid > 0).then_some(state.paid),
                )
            };
            if let Err(why) = watchdog.check(paid) {
                return Some(why);
            }
        }
    }
}

async fn skip(input: &mut Input, length: usize) -> std::io::Result<()> {
    tokio::io::copy_buf(&mut input.take(length as u64), &mut tokio::io::sink()).await.map(drop)
}

impl Drop for Lease {
    fn drop(&mut self) {
        let state = &mut *self.0.state.lock();
        state.leases -= 1;
        state.last_used = Instant::now();
        if state.is_retired && state.leases == 0 {
            self.0.ending.notify_one();
        }
    }
}
