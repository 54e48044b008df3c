//! What one call has written and created.

use std::sync::Arc;
use toolcell_core::{CallScope, Fault, FaultKind};

/// Enforces `max-files` and `max-write`.
pub(super) struct FileQuota {
    scope: Arc<CallScope>,
}

impl FileQuota {
    pub(super) fn new(scope: Arc<CallScope>) -> Self {
        Self { scope }
    }

    pub(super) fn count_created(&mut self) -> Result<(), Fault> {
        let limit = self.scope.limits().max_files;
        if !self.scope.spent.files_created.admits(1, limit.0) {
            return Err(Fault::limit(FaultKind::Resource, "created more files than", limit, "max-files"));
        }
        Ok(())
    }

    pub(super) fn count_written(&mut self, bytes: u64) -> Result<(), Fault> {
        let limit = self.scope.limits().max_write;
        if !self.scope.spent.written.admits(bytes.try_into().unwrap_or(usize::MAX), limit.0) {
            return Err(Fault::limit(FaultKind::Resource, "wrote more than", limit, "max-write"));
        }
        Ok(())
    }
}
