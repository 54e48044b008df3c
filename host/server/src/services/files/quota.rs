//! What one call has written and created.

use std::sync::Arc;
use toolcell_core::{CallScope, Fault, FaultKind};

/// Enforces `max-files` and `max-write`.
pub(super) struct FileQuota {
    scope: Arc<CallScope>,
    created: usize,
    written: u64,
}

impl FileQuota {
    pub(super) fn new(scope: Arc<CallScope>) -> Self {
        Self { scope, created: 0, written: 0 }
    }

    pub(super) fn count_created(&mut self) -> Result<(), Fault> {
        let limit = self.scope.limits().max_files;
        self.created += 1;
        if self.created > limit.0 {
            return Err(Fault::limit(FaultKind::Resource, "created more files than", limit, "max-files"));
        }
        Ok(())
    }

    pub(super) fn count_written(&mut self, bytes: u64) -> Result<(), Fault> {
        let limit = self.scope.limits().max_write;
        self.written = self.written.saturating_add(bytes);
        if self.written > limit.0 as u64 {
            return Err(Fault::limit(FaultKind::Resource, "wrote more than", limit, "max-write"));
        }
        Ok(())
    }
}
