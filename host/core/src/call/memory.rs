//! The memory of one call: the guest's memories and tables, and whatever the host holds for it.

use super::{Fault, FaultKind};
use crate::budget::{Budget, Charge};
use crate::limits::{Limits, Size};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Holds one call to `memory`, and to its share of `total-memory`.
#[derive(Clone)]
pub struct MemoryAccount(Arc<Balance>);

struct Balance {
    budget: Arc<Budget>,
    limit: Size,
    host_limit: Size,
    used: AtomicUsize,
    peak: AtomicUsize,
}

/// Bytes that return to their account when this is dropped. It belongs beside the data that it pays for.
pub struct Reservation {
    account: MemoryAccount,
    charge: Charge,
}

impl MemoryAccount {
    pub(super) fn new(budget: Arc<Budget>, limits: &Limits) -> Self {
        Self(Arc::new(Balance {
            budget,
            limit: limits.memory,
            host_limit: limits.total_memory,
            used: AtomicUsize::new(0),
            peak: AtomicUsize::new(0),
        }))
    }

    pub fn empty_reservation(&self) -> Reservation {
        Reservation { account: self.clone(), charge: self.0.budget.clone().empty_charge() }
    }

    pub fn reserve(&self, bytes: usize) -> Result<Reservation, Fault> {
        let mut reservation = self.empty_reservation();
        reservation.grow(bytes)?;
        Ok(reservation)
    }

    /// Pays out of the totals alone, for what has a limit of its own or outlives the call: a reply, a frame, a kept cell.
    pub fn charge_totals(&self, bytes: usize) -> Result<Charge, Fault> {
        self.0.budget.clone().charge(bytes).ok_or_else(|| self.host_is_full())
    }

    pub fn used(&self) -> usize {
        self.0.used.load(Relaxed)
    }

    pub fn peak(&self) -> usize {
        self.0.peak.load(Relaxed)
    }

    /// Counts in the peak what a server's instance holds, which pays for that itself.
    pub fn note_held_elsewhere(&self, bytes: usize) {
        self.0.peak.fetch_max(bytes, Relaxed);
    }

    fn host_is_full(&self) -> Fault {
        let did = "needed more memory than is left for it of the host's";
        Fault::limit(FaultKind::Memory, did, self.0.host_limit, "total-memory")
    }
}

impl Reservation {
    pub fn grow(&mut self, bytes: usize) -> Result<(), Fault> {
        let balance = &self.account.0;
        if balance.used.load(Relaxed).saturating_add(bytes) > balance.limit.0 {
            return Err(Fault::limit(FaultKind::Memory, "needed more memory than", balance.limit, "memory"));
        }
        if !self.charge.grow(bytes) {
            return Err(self.account.host_is_full());
        }
        let used = balance.used.fetch_add(bytes, Relaxed) + bytes;
        balance.peak.fetch_max(used, Relaxed);
        Ok(())
    }

    pub fn shrink(&mut self, bytes: usize) {
        self.account.0.used.fetch_sub(bytes.min(self.bytes()), Relaxed);
        self.charge.shrink(bytes);
    }

    pub fn bytes(&self) -> usize {
        self.charge.amount()
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.shrink(self.bytes());
    }
}
