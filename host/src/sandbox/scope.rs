//! What one call is granted, and what it is charged.

use super::access_log::AccessLog;
use super::broker::BrokerLink;
use super::{Fault, FaultKind, MemoryAccount, Policy};
use crate::config::{Isolation, Limits};
use crate::runtime::Charge;
use crate::telemetry::SpanHandle;
use parking_lot::Mutex;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::task::Poll;
use std::time::{Duration, Instant};
use tokio::task::unconstrained;
use tokio::time::sleep_until;

/// A worker keeps the deadline itself, and then says what the guest had printed. The host waits this long for that.
const WORKER_GRACE: Duration = Duration::from_millis(250);

/// Everything that works for a call holds its scope: the schema checks, the cell, and the tasks of its requests.
pub struct CallScope {
    pub policy: Arc<Policy>,
    /// The caller's id, or `None` for an anonymous one.
    pub caller: Option<Arc<str>>,
    pub memory: MemoryAccount,
    pub access: AccessLog,
    pub span: SpanHandle,
    /// In a worker process, the way to the host, which alone has the network and the store.
    pub broker: Option<Arc<dyn BrokerLink>>,
    /// How many files the guest had open when it last opened one.
    pub open_files: AtomicUsize,
    /// When the time of `timeout` runs out.
    deadline: Mutex<Option<Instant>>,
}

impl CallScope {
    pub fn new(policy: Arc<Policy>, caller: Option<Arc<str>>, span: SpanHandle) -> Arc<Self> {
        Self::with_broker(policy, caller, span, None)
    }

    pub fn with_broker(
        policy: Arc<Policy>,
        caller: Option<Arc<str>>,
        span: SpanHandle,
        broker: Option<Arc<dyn BrokerLink>>,
    ) -> Arc<Self> {
        let limits = policy.limits();
        let budget = policy.memory.share_of_at_least(caller.as_ref(), limits.memory.0);
        Arc::new(Self {
            memory: MemoryAccount::new(budget, limits),
            policy,
            caller,
            access: AccessLog::default(),
            span,
            broker,
            open_files: AtomicUsize::new(0),
            deadline: Mutex::default(),
        })
    }

    pub fn limits(&self) -> &Limits {
        self.policy.limits()
    }

    pub fn time_left(&self) -> Duration {
        self.deadline.lock().map_or(self.limits().timeout.0, |end| end.saturating_duration_since(Instant::now()))
    }

    /// Gives `work` the time of `timeout`. Epochs make guest code yield, so this covers loops and waits alike.
    ///
    /// The caller pins the work, since this future would otherwise hold it twice.
    pub async fn within_deadline<T, E: From<Fault>>(
        &self,
        work: Pin<&mut impl Future<Output = Result<T, E>>>,
    ) -> Result<T, E> {
        self.within(self.limits().timeout.0, work).await
    }

    /// Does the same for a call of which only `time` is left.
    pub async fn within<T, E: From<Fault>>(
        &self,
        time: Duration,
        mut work: Pin<&mut impl Future<Output = Result<T, E>>>,
    ) -> Result<T, E> {
        let limit = self.limits().timeout;
        let grace = if self.limits().isolation == Isolation::Process { WORKER_GRACE } else { Duration::ZERO };
        let end = *self.deadline.lock().insert(Instant::now() + time) + grace;
        let mut timer = None;
        let timed = poll_fn(|context| {
            if let Poll::Ready(result) = work.as_mut().poll(context) {
                return Poll::Ready(result);
            }
            // Most calls end without a pause, and need no timer.
            let timer = timer.get_or_insert_with(|| Box::pin(sleep_until(end.into())));
            let too_late = |()| Err(Fault::limit(FaultKind::Timeout, "ran longer than", limit, "timeout").into());
            // Work that has used up the task's budget must not starve the timer.
            pin!(unconstrained(timer)).poll(context).map(too_late)
        });
        let result = timed.await;
        self.access.take_fault().map_or(result, |fault| Err(fault.into()))
    }

    /// Pays for one open file or connection.
    pub fn charge_descriptor(&self) -> Result<Charge, Fault> {
        let limits = self.limits();
        let budget = self.policy.descriptors.share_of_at_least(self.caller.as_ref(), limits.max_handles.0);
        budget.charge(1).ok_or_else(|| {
            let did = "needed more open files and connections than are left of";
            Fault::limit(FaultKind::Resource, did, limits.total_descriptors, "total-descriptors")
        })
    }
}
