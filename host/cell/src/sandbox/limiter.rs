//! Makes a guest's memories and tables grow out of its call's account.

use super::engine::{MAX_INSTANCES, MAX_MEMORIES, MAX_TABLE_ELEMENTS, MAX_TABLES};
use super::trap::fault_of_machine;
use toolcell_core::Reservation;

pub(super) struct Limiter(pub(super) Reservation);

impl Limiter {
    /// A refusal ends the call. A guest that only saw -1 would abort, and the cause would be lost.
    fn grow_for_guest(&mut self, bytes: usize, is_within_own_maximum: bool) -> wasmtime::Result<bool> {
        self.0.grow(bytes)?;
        if !is_within_own_maximum {
            self.0.shrink(bytes);
        }
        Ok(is_within_own_maximum)
    }
}

impl wasmtime::ResourceLimiter for Limiter {
    fn memory_growing(&mut self, current: usize, desired: usize, maximum: Option<usize>) -> wasmtime::Result<bool> {
        self.grow_for_guest(desired.saturating_sub(current), maximum.is_none_or(|maximum| desired <= maximum))
    }

    fn memory_grow_failed(&mut self, error: wasmtime::Error) -> wasmtime::Result<()> {
        fault_of_machine(&error).map_or(Ok(()), |fault| Err(fault.into()))
    }

    fn table_growing(&mut self, current: usize, desired: usize, maximum: Option<usize>) -> wasmtime::Result<bool> {
        let bytes = desired.saturating_sub(current).saturating_mul(size_of::<usize>());
        self.grow_for_guest(bytes, desired <= maximum.unwrap_or(usize::MAX).min(MAX_TABLE_ELEMENTS))
    }

    // The pool enforces these three when a file is loaded. Without a pool they are enforced here.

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
