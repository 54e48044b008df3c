//! What one call has written, created and opened.

use crate::config::Size;
use crate::runtime::Charge;
use crate::sandbox::{CallScope, Fault, FaultKind};
use bytes::Bytes;
use std::fs::File;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use wasmtime_wasi::p2::{DynOutputStream, OutputStream, Pollable, StreamError, StreamResult};

/// Enforces `max-files`, `max-write` and `total-descriptors`.
pub(in crate::sandbox) struct FileQuota {
    scope: Arc<CallScope>,
    pub(super) writes: Arc<WriteQuota>,
    created: usize,
    /// A stream keeps its file open after the descriptor is dropped, so the file itself is watched.
    open: Vec<(Weak<File>, Charge)>,
}

/// The part of the quota that a call's streams share.
pub(super) struct WriteQuota {
    limit: Size,
    written: AtomicU64,
}

impl FileQuota {
    pub(in crate::sandbox) fn new(scope: Arc<CallScope>) -> Self {
        let writes = Arc::new(WriteQuota { limit: scope.limits().max_write, written: AtomicU64::new(0) });
        Self { scope, writes, created: 0, open: Vec::new() }
    }

    pub(in crate::sandbox) fn restart(&mut self, scope: &Arc<CallScope>) {
        self.scope = scope.clone();
        self.created = 0;
        self.writes.written.store(0, Relaxed);
    }

    pub(super) fn count_created(&mut self) -> Result<(), Fault> {
        let limit = self.scope.limits().max_files;
        self.created += 1;
        if self.created > limit.0 {
            return Err(Fault::limit(FaultKind::Resource, "created more files than", limit, "max-files"));
        }
        Ok(())
    }

    pub(super) fn count_open(&mut self, file: &Arc<File>) -> Result<(), Fault> {
        self.open.retain(|(file, _)| file.strong_count() > 0);
        self.open.push((Arc::downgrade(file), self.scope.charge_descriptor()?));
        self.scope.open_files.store(self.open.len(), std::sync::atomic::Ordering::Relaxed);
        Ok(())
    }
}

impl WriteQuota {
    pub(super) fn spend(&self, bytes: u64) -> Result<(), Fault> {
        let limit = self.limit;
        let within_limit = |written: u64| written.checked_add(bytes).filter(|sum| *sum <= limit.0 as u64);
        match self.written.fetch_update(Relaxed, Relaxed, within_limit) {
            Ok(_) => Ok(()),
            Err(_) => Err(Fault::limit(FaultKind::Resource, "wrote more than", limit, "max-write")),
        }
    }
}

/// A file's stream that pays for each byte before it writes it.
pub(super) struct MeteredStream {
    pub(super) stream: DynOutputStream,
    pub(super) quota: Arc<WriteQuota>,
}

impl MeteredStream {
    fn pay(&self, bytes: &Bytes) -> StreamResult<()> {
        self.quota.spend(bytes.len() as u64).map_err(|fault| StreamError::Trap(fault.into()))
    }
}

#[async_trait::async_trait]
impl OutputStream for MeteredStream {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.pay(&bytes)?;
        self.stream.write(bytes)
    }

    async fn blocking_write_and_flush(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.pay(&bytes)?;
        self.stream.blocking_write_and_flush(bytes).await
    }

    fn flush(&mut self) -> StreamResult<()> {
        self.stream.flush()
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        self.stream.check_write()
    }

    async fn cancel(&mut self) {
        self.stream.cancel().await;
    }
}

#[async_trait::async_trait]
impl Pollable for MeteredStream {
    async fn ready(&mut self) {
        self.stream.ready().await;
    }
}
