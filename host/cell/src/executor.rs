//! The direct form of [`Executor`]. The server calls it in `shared` mode, and a worker calls it for the server.

use crate::file::Code;
use crate::instance::{GuestCall, KeptCell};
use crate::kinds::{Description, GuestHost, Program};
use crate::sandbox::Sandbox;
use ahash::HashMap;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use std::pin::pin;
use std::sync::Arc;
use toolcell_core::{CellCall, Executor, GuestError, InstanceId, Returned};

/// Runs one file's cells in this process.
pub struct LocalExecutor {
    sandbox: Arc<Sandbox>,
    program: Program,
    kept: Mutex<HashMap<InstanceId, Arc<KeptCell>>>,
}

impl LocalExecutor {
    pub fn new(host: &GuestHost, code: &Code, description: &Description) -> anyhow::Result<Self> {
        Ok(Self { sandbox: host.sandbox.clone(), program: host.link(code, description)?, kept: Mutex::default() })
    }
}

impl Executor for LocalExecutor {
    fn run<'a>(&'a self, call: CellCall<'a>) -> BoxFuture<'a, Result<Returned, GuestError>> {
        let CellCall { name, input, answers, scope, services, keep } = call;
        let kept = keep.map(|instance| self.kept.lock().entry(instance).or_default().clone());
        Box::pin(async move {
            let call =
                GuestCall { sandbox: &self.sandbox, scope, services: Some(services), answers, kept: kept.as_deref() };
            scope.within_deadline(pin!(self.program.call(&call, name, input))).await
        })
    }

    fn kept_size(&self, instance: InstanceId) -> Option<usize> {
        self.kept.lock().get(&instance)?.size()
    }

    fn discard(&self, instance: InstanceId) {
        // The instance is torn down once the lock is free.
        let _discarded = self.kept.lock().remove(&instance);
    }
}
