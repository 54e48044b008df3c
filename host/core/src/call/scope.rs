//! What one call is granted, and what it is charged.

use super::spending::Spending;
use super::{Fault, FaultKind, MemoryAccount, Policy, UsageLog};
use crate::budget::Charge;
use crate::limits::Limits;
use parking_lot::Mutex;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, Instant};
use tokio::task::unconstrained;
use tokio::time::sleep_until;

/// Everything that works for a call holds its scope: the schema checks, the cell, and the tasks of its requests.
pub struct CallScope {
    pub policy: Arc<Policy>,
    /// The caller's id, or `None` for an anonymous one.
    pub caller: Option<Arc<str>>,
    pub memory: MemoryAccount,
    pub usage: UsageLog,
    pub spent: Spending,
    /// When the time of `timeout` runs out.
    deadline: Mutex<Option<Instant>>,
}

impl CallScope {
    pub fn new(policy: Arc<Policy>, caller: Option<Arc<str>>) -> Arc<Self> {
        let limits = policy.limits();
        let budget = policy.memory.share_of_at_least(caller.as_ref(), limits.memory.0);
        Arc::new(Self {
            memory: MemoryAccount::new(budget, limits),
            policy,
            caller,
            usage: UsageLog::default(),
            spent: Spending::default(),
            deadline: Mutex::default(),
        })
    }

    pub fn limits(&self) -> &Limits {
        self.policy.limits()
    }

    pub fn time_left(&self) -> Duration {
        self.deadline.lock().map_or(self.limits().timeout.0, |end| end.saturating_duration_since(Instant::now()))
    }

    /// Sets the deadline of one round, `time` from now.
    pub fn start_clock(&self, time: Duration) {
        *self.deadline.lock() = Some(Instant::now() + time);
    }

    /// Ends `work` at the deadline. Epochs make guest code yield, so this covers loops and waits alike.
    ///
    /// The caller pins the work, since this future would otherwise hold it twice.
    pub async fn within_deadline<T, E: From<Fault>>(
        &self,
        work: Pin<&mut impl Future<Output = Result<T, E>>>,
    ) -> Result<T, E> {
        self.within_deadline_and(Duration::ZERO, work).await
    }

    /// Does the same, and allows `grace` on top.
    pub async fn within_deadline_and<T, E: From<Fault>>(
        &self,
        grace: Duration,
        mut work: Pin<&mut impl Future<Output = Result<T, E>>>,
    ) -> Result<T, E> {
        let limit = self.limits().timeout;
        let end = *self.deadline.lock().get_or_insert_with(|| Instant::now() + limit.0) + grace;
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
        self.usage.take_fault().map_or(result, |fault| Err(fault.into()))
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
