//! Finds the executor for a call.

use super::worker::{Eviction, Unavailable, WorkerLease, Workers};
use crate::catalog::{Builder, Component};
use std::sync::Arc;
use std::time::Duration;
use toolcell_core::{Executor, Fault, FaultKind, Isolation, Limits};

pub(crate) struct Executors {
    builder: Arc<Builder>,
    workers: Workers,
}

/// An executor that stays for as long as this lives.
pub(crate) struct Lease {
    pub(crate) executor: Arc<dyn Executor>,
    _worker: Option<WorkerLease>,
}

impl Executors {
    pub(crate) fn new(builder: Arc<Builder>, limits: &Limits) -> Self {
        Self { workers: Workers::new(builder.clone(), limits), builder }
    }

    pub(crate) fn worker_count(&self) -> usize {
        self.workers.count()
    }

    /// `patience` bounds the wait for a place among `max-workers`.
    pub(crate) async fn lease(
        &self,
        component: &Arc<Component>,
        patience: Duration,
        eviction: Eviction,
    ) -> Result<Lease, Unavailable> {
        let limits = component.policy.limits();
        if limits.isolation != Isolation::Shared {
            let worker = self.workers.lease(component, patience, eviction).await?;
            return Ok(Lease { executor: worker.0.clone(), _worker: Some(worker) });
        }
        let executor = self.builder.local_executor(&component.build, limits).await.map_err(|error| {
            tracing::error!("its code cannot be loaded: {error:#}");
            Unavailable::Failed(Fault::new(FaultKind::Host, "could not be loaded"))
        })?;
        Ok(Lease { executor, _worker: None })
    }
}
