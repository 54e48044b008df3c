//! What one call is granted, and what it is charged.

use super::access_log::AccessLog;
use super::{Fault, FaultKind, MemoryAccount, Policy};
use crate::config::Limits;
use crate::runtime::Charge;
use crate::telemetry::SpanHandle;
use parking_lot::Mutex;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, Instant};
use tokio::task::unconstrained;
use tokio::time::sleep;

/// Everything that works for a call holds its scope: the schema checks, the cell, and the tasks of its requests.
pub struct CallScope {
    pub policy: Arc<Policy>,
    /// The caller's id, or `None` for an anonymous one.
    pub caller: Option<Arc<str>>,
    pub memory: MemoryAccount,
    pub access: AccessLog,
    pub span: SpanHandle,
    /// When the time of `timeout` began to run.
    started: Mutex<Option<Instant>>,
}

impl CallScope {
    pub fn new(policy: Arc<Policy>, caller: Option<Arc<str>>, span: SpanHandle) -> Arc<Self> {
        let limits = policy.limits();
        let budget = policy.memory.share_of_at_least(caller.as_ref(), limits.memory.0);
        let memory = MemoryAccount::new(budget, limits);
        Arc::new(Self { policy, caller, memory, access: AccessLog::default(), span, started: Mutex::default() })
    }

    pub fn limits(&self) -> &Limits {
        self.policy.limits()
    }

    pub fn time_left(&self) -> Duration {
        self.limits().timeout.0.saturating_sub(self.started.lock().map_or(Duration::ZERO, |start| start.elapsed()))
    }

    /// Gives `work` the time of `timeout`. Epochs make guest code yield, so this covers loops and waits alike.
    ///
    /// The caller pins the work, since this future would otherwise hold it twice.
    pub async fn within_deadline<T, E: From<Fault>>(
        &self,
        mut work: Pin<&mut impl Future<Output = Result<T, E>>>,
    ) -> Result<T, E> {
        let limit = self.limits().timeout;
        let start = *self.started.lock().insert(Instant::now());
        let mut timer = None;
        let timed = poll_fn(|context| {
            if let Poll::Ready(result) = work.as_mut().poll(context) {
                return Poll::Ready(result);
            }
            // Most calls end without a pause, and need no timer.
            let timer = timer.get_or_insert_with(|| Box::pin(sleep(limit.0.saturating_sub(start.elapsed()))));
            let too_late = |()| Err(Fault::limit(FaultKind::Timeout, "ran longer than", limit, "timeout").into());
            // Work that has used up the task's budget must not starve the timer.
            pin!(unconstrained(timer)).poll(context).map(too_late)
        });
        let result = timed.await;
        self.access.take_fault().map_or(result, |fault| Err(fault.into()))
    }

    /// Pays for one open file or connection.
    pub(super) fn charge_descriptor(&self) -> Result<Charge, Fault> {
        let limits = self.limits();
        let budget = self.policy.descriptors.share_of_at_least(self.caller.as_ref(), limits.max_handles.0);
        budget.charge(1).ok_or_else(|| {
            let did = "needed more open files and connections than are left of";
            Fault::limit(FaultKind::Resource, did, limits.total_descriptors, "total-descriptors")
        })
    }
}
