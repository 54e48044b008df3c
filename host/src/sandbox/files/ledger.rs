//! What one call has written, created and opened.

use crate::budget::Charge;
use crate::config::{Count, Limits, Size};
use crate::sandbox::{Fault, FaultKind, Policy};
use bytes::Bytes;
use std::fs::File;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use wasmtime_wasi::p2::{DynOutputStream, OutputStream, Pollable, StreamError, StreamResult};

pub(in crate::sandbox) struct Ledger {
    pub(super) allowance: Arc<Allowance>,
    created: usize,
    max_files: Count,
    /// A stream keeps its file open after the descriptor is dropped, so the file itself is watched.
    open: Vec<(Weak<File>, Charge)>,
    pub(in crate::sandbox) looked_in_vain: bool,
}

/// The bytes of `max-write`.
pub(super) struct Allowance {
    limit: Size,
    spent: AtomicU64,
}

impl Ledger {
    pub(in crate::sandbox) fn new(limits: &Limits) -> Self {
        let allowance = Arc::new(Allowance { limit: limits.max_write, spent: AtomicU64::new(0) });
        Self { allowance, created: 0, max_files: limits.max_files, open: Vec::new(), looked_in_vain: false }
    }

    pub(super) fn create(&mut self) -> Result<(), Fault> {
        self.created += 1;
        if self.created > self.max_files.0 {
            return Err(Fault::limit(FaultKind::Resource, "created more files than", self.max_files, "max-files"));
        }
        Ok(())
    }

    pub(super) fn hold(&mut self, file: &Arc<File>, policy: &Policy) -> Result<(), Fault> {
        self.open.retain(|(file, _)| file.strong_count() > 0);
        let charge = policy.descriptors.charge(1).ok_or_else(|| policy.out_of_descriptors())?;
        self.open.push((Arc::downgrade(file), charge));
        Ok(())
    }
}

impl Allowance {
    pub(super) fn spend(&self, bytes: u64) -> Result<(), Fault> {
        let within = |spent: u64| spent.checked_add(bytes).filter(|sum| *sum <= self.limit.0 as u64);
        let over = |_| Fault::limit(FaultKind::Resource, "wrote more than", self.limit, "max-write");
        self.spent.fetch_update(Relaxed, Relaxed, within).map(drop).map_err(over)
    }
}

/// A file's stream that pays for each byte before it writes it.
pub(super) struct Metered {
    pub(super) stream: DynOutputStream,
    pub(super) allowance: Arc<Allowance>,
}

impl Metered {
    fn pay(&self, bytes: &Bytes) -> StreamResult<()> {
        self.allowance.spend(bytes.len() as u64).map_err(|fault| StreamError::Trap(fault.into()))
    }
}

#[async_trait::async_trait]
impl OutputStream for Metered {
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
impl Pollable for Metered {
    async fn ready(&mut self) {
        self.stream.ready().await;
    }
}
