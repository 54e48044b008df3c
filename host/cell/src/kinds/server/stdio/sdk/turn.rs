//! Ends an instance's turn at the files that it shares with the others of its component.
//!
//! Natively all calls run in one process, which goes from one to the next only when it waits. So a handler that reads,
//! changes and writes a file without waiting is never disturbed. The server gives an instance the turn when it first
//! touches such a file, and only the cell can tell when the guest has begun to wait.

use futures_util::future::BoxFuture;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use toolcell_core::services::client::Notice;
use toolcell_core::services::files::FileRequest;
use toolcell_core::services::{Answer, HostServices, Request};

/// It stands between the guest and its services, to see whether there can be a turn to end.
pub(crate) struct FileTurn {
    services: Arc<dyn HostServices>,
    has_used_files: AtomicBool,
}

impl FileTurn {
    pub(crate) fn new(services: Arc<dyn HostServices>) -> Arc<Self> {
        Arc::new(Self { services, has_used_files: false.into() })
    }

    pub(crate) fn may_be_held(&self) -> bool {
        self.has_used_files.load(Relaxed)
    }

    pub(crate) fn end(&self) {
        if self.has_used_files.swap(false, Relaxed) {
            drop(self.services.request(FileRequest::EndTurn.into()));
        }
    }
}

impl HostServices for FileTurn {
    fn request(&self, request: Request) -> BoxFuture<'static, Option<Answer>> {
        self.has_used_files.fetch_or(matches!(request, Request::Files(_)), Relaxed);
        self.services.request(request)
    }

    fn notify(&self, notice: Notice) {
        self.services.notify(notice);
    }
}
