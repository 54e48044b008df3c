//! What the tasks of one server share: their limits, and the means to wake one.

use std::sync::Arc;
use tokio::sync::{Notify, Semaphore};
use toolcell_core::{Budget, Limits, WeakMap};

/// The size of a stored result is known only once it has been read, so this bounds what is not yet paid for.
const READS_AT_ONCE: usize = 4;

pub(super) struct TaskRegistry {
    /// The places of `max-tasks`.
    pub(super) places: Arc<Budget>,
    /// The bytes of `max-task-data`.
    pub(super) data: Arc<Budget>,
    /// Pays for results on their way from the store to a client.
    pub(super) replies: Arc<Budget>,
    pub(super) reads: Semaphore,
    /// The tasks that run here, by their ids. One looks at the store at once when it is notified.
    pub(super) running: WeakMap<String, Notify>,
}

impl TaskRegistry {
    pub(super) fn new(limits: &Limits) -> Self {
        Self {
            places: Budget::new(limits.max_tasks.0),
            data: Budget::new(limits.max_task_data.0),
            replies: Budget::new(limits.max_task_data.0.saturating_mul(2)),
            reads: Semaphore::new(READS_AT_ONCE),
            running: WeakMap::default(),
        }
    }
}
