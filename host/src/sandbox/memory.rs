//! All memories and tables of one call, counted together.

use super::engine::{MAX_INSTANCES, MAX_MEMORIES, MAX_TABLE_ELEMENTS, MAX_TABLES};
use super::{Fault, FaultKind, Policy};
use crate::budget::Charge;
use crate::config::Size;

pub(super) struct Meter {
    charge: Charge,
    limit: Size,
    host_limit: Size,
    pub(super) peak: usize,
}

impl Meter {
    pub(super) fn new(policy: &Policy) -> Self {
        let limits = policy.limits();
        Self { charge: policy.memory.open(), limit: limits.memory, host_limit: limits.total_memory, peak: 0 }
    }

    /// A refusal ends the call. A guest that only saw -1 would abort, and the cause would be lost.
    pub(super) fn grow(&mut self, bytes: usize) -> Result<(), Fault> {
        if self.charge.amount().saturating_add(bytes) > self.limit.0 {
            return Err(Fault::limit(FaultKind::Memory, "needed more memory than", self.limit, "memory"));
        }
        if !self.charge.grow(bytes) {
            let did = "needed more memory than is left for it of the host's";
            return Err(Fault::limit(FaultKind::Memory, did, self.host_limit, "total-memory"));
        }
        self.peak = self.peak.max(self.charge.amount());
        Ok(())
    }

    pub(super) fn shrink(&mut self, bytes: usize) {
        self.charge.shrink(bytes);
    }

    fn resize(&mut self, by: usize, fits: bool) -> wasmtime::Result<bool> {
        self.grow(by)?;
        if !fits {
            self.shrink(by);
        }
        Ok(fits)
    }
}

impl wasmtime::ResourceLimiter for Meter {
    fn memory_growing(&mut self, current: usize, desired: usize, maximum: Option<usize>) -> wasmtime::Result<bool> {
        self.resize(desired.saturating_sub(current), maximum.is_none_or(|maximum| desired <= maximum))
    }

    fn table_growing(&mut self, current: usize, desired: usize, maximum: Option<usize>) -> wasmtime::Result<bool> {
        let fits = desired <= maximum.unwrap_or(usize::MAX).min(MAX_TABLE_ELEMENTS);
        self.resize(desired.saturating_sub(current).saturating_mul(size_of::<usize>()), fits)
    }

    // The pool enforces these at load. Without a pool they are enforced here.

    fn instances(&self) -> usize {
        MAX_INSTANCES as usize
    }

    fn tables(&self) -> usize {
        MAX_TABLES as usize
    }

    fn memories(&self) -> usize {
        MAX_MEMORIES as usize
    }
}
