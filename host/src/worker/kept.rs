//! An instance that a worker keeps, as the host knows it.

use super::connection::{Lease, Worker};
use super::frames::ToWorker;
use super::wire;
use parking_lot::Mutex;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Dropping it has the worker discard the instance.
pub struct RemoteCell {
    worker: Arc<Worker>,
    pub(super) number: u64,
    size: Mutex<Option<usize>>,
}

impl RemoteCell {
    pub fn new(lease: &Lease) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        lease.0.count_kept(1);
        Self { worker: lease.0.clone(), number: NEXT.fetch_add(1, Relaxed), size: Mutex::default() }
    }

    pub fn is_in(&self, lease: &Lease) -> bool {
        Arc::ptr_eq(&self.worker, &lease.0)
    }

    pub fn is_lost(&self) -> bool {
        self.worker.activity().is_none()
    }

    /// The size of its memory, as the worker has last given it, if it has made the instance.
    pub fn size(&self) -> Option<usize> {
        *self.size.lock()
    }

    pub(super) fn resize(&self, size: Option<usize>) {
        let before = std::mem::replace(&mut *self.size.lock(), size);
        self.worker.update_paid(before.unwrap_or(0), size.unwrap_or(0));
    }
}

impl Drop for RemoteCell {
    fn drop(&mut self) {
        self.resize(None);
        self.worker.count_kept(-1);
        self.worker.send(wire::encode(self.number, &ToWorker::Discard), None);
    }
}
