//! The timers, requests and threads that a handler has begun and not waited for.

use super::kept_instance::KeptInstance;
use super::summary::Ending;
use super::{CallInfo, Invoker};
use crate::executor::Eviction;
use futures_util::FutureExt;
use std::sync::Arc;
use std::time::Duration;
use toolcell_core::{CallScope, Returned, ServerInput};
use tracing::Instrument;

/// The audit trail has this as the method of the work that a call has left.
const PENDING_WORK: &str = "toolcell/pending-work";

impl Invoker {
    /// Runs what is pending in an instance, in the rest of its call's time.
    ///
    /// The reply does not wait for this, as it would not natively, unless `max-kept` instances are at such work already.
    pub(super) async fn finish_work(
        self: &Arc<Self>,
        info: &CallInfo,
        instance: Arc<KeptInstance>,
        time_left: Duration,
    ) {
        let is_for_one_call = instance.is_for_one_call;
        let (this, info) = (self.clone(), info.without_request(PENDING_WORK));
        let finishing = async move {
            let component = &info.item.component;
            let record = this.open_record(&info, None).await;
            let lease = this.executors.lease(component, Duration::ZERO, Eviction::IdleOnly).await;
            let scope = CallScope::new(component.policy.clone(), info.caller.id.clone());
            let used = this.servers.take((component, &info.caller, &scope), &instance.executor, Some(&instance.mark));
            drop(instance);
            let (Some(mut used), Some(mut record), Ok(_lease)) = (used, record, lease) else { return };
            used.is_for_host = true;
            record.scope.start_clock(time_left);
            match used.server().ask_in(&record.scope, ServerInput::FinishWork).await {
                Ok(Returned::Json(result)) if result.contains("false") && used.instance().is_for_one_call => {
                    tracing::warn!("work that it left pending would take longer than `timeout`, and is dropped");
                    record.close_as(Ending::Cancelled);
                }
                Ok(_) => record.close_as(Ending::Ok),
                Err(error) => drop(record.close(&Err(error.into()))),
            }
        };
        match self.follow_ups.places.clone().try_acquire_owned() {
            Ok(place) => drop(self.follow_ups.tasks.spawn(finishing.map(|()| drop(place)).in_current_span())),
            Err(_) if is_for_one_call => Box::pin(finishing).await,
            Err(_) => tracing::warn!("its pending work waits for its next call, as `max-kept` instances are at theirs"),
        }
    }
}
