//! The way down from the server to a guest.

use crate::call::{Answers, CallScope, Fault, Input, Returned};
use crate::services::HostServices;
use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Runs the cells of one version of one component, in this process or in a worker.
///
/// An executor checks no schema, and nothing that it returns is trusted.
pub trait Executor: Send + Sync {
    /// Ends by the deadline of the call's scope. Dropping the future cancels the call.
    fn run<'a>(&'a self, call: CellCall<'a>) -> BoxFuture<'a, Result<Returned, GuestError>>;

    /// The memory of a kept instance, in bytes. It is `None` if there is no such instance, or none any more.
    fn kept_size(&self, instance: InstanceId) -> Option<usize>;

    fn discard(&self, instance: InstanceId);
}

/// One entry into a guest.
pub struct CellCall<'a> {
    /// The author's name for the tool, prompt, resource or template.
    pub name: &'a str,
    pub input: &'a Input,
    pub answers: Option<Arc<Answers>>,
    pub scope: &'a Arc<CallScope>,
    pub services: Arc<dyn HostServices>,
    /// The instance to use, and to keep unless the call faults. It is made if there is none of that name.
    ///
    /// A server is made by [`crate::ServerInput::Live`], which must have been polled before its first call is.
    pub keep: Option<InstanceId>,
}

/// Names an instance that is kept between calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct InstanceId(u64);

impl InstanceId {
    pub fn unused() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Relaxed))
    }
}

/// Why a guest gave no outcome.
#[derive(Debug, Serialize, Deserialize)]
pub enum GuestError {
    /// The text names the field and what was expected.
    BadArguments(String),
    Fault(Fault),
    /// The server had ended before it was sent the request, so a new instance may take that.
    InstanceGone,
}

impl From<Fault> for GuestError {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}
