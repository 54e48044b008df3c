//! A quantity that many share, and that no one of them can use up.

use super::WeakMap;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// Bytes, descriptors or streams: the host's total, or one holder's share of a larger budget.
pub struct Budget {
    limit: usize,
    used: AtomicUsize,
    parent: Option<Arc<Budget>>,
    shares: WeakMap<Arc<str>, Budget>,
}

/// An amount that returns to its budget when dropped.
pub struct Charge {
    budget: Arc<Budget>,
    amount: usize,
}

impl Budget {
    pub fn new(limit: usize) -> Arc<Self> {
        Arc::new(Self { limit, used: AtomicUsize::new(0), parent: None, shares: WeakMap::default() })
    }

    pub fn used(&self) -> usize {
        self.used.load(Relaxed)
    }

    /// The three quarters that one holder may use. Anonymous holders cannot be told apart, so they get it all.
    pub fn share(self: &Arc<Self>, holder: Option<&Arc<str>>) -> Arc<Self> {
        self.share_of_at_least(holder, 0)
    }

    /// Like [`Self::share`], but large enough for one use of `floor`, as far as this budget goes.
    pub fn share_of_at_least(self: &Arc<Self>, holder: Option<&Arc<str>>, floor: usize) -> Arc<Self> {
        let Some(holder) = holder else { return self.clone() };
        self.shares.get_or_insert_with(holder.clone(), || Self {
            limit: floor.max(self.limit - self.limit / 4),
            used: AtomicUsize::new(0),
            parent: Some(self.clone()),
            shares: WeakMap::default(),
        })
    }

    pub fn empty_charge(self: Arc<Self>) -> Charge {
        Charge { budget: self, amount: 0 }
    }

    pub fn charge(self: Arc<Self>, amount: usize) -> Option<Charge> {
        let mut charge = self.empty_charge();
        charge.grow(amount).then_some(charge)
    }

    fn take(&self, amount: usize) -> bool {
        let within_limit = |used: usize| used.checked_add(amount).filter(|sum| *sum <= self.limit);
        if self.used.fetch_update(Relaxed, Relaxed, within_limit).is_err() {
            return false;
        }
        let is_granted = self.parent.as_ref().is_none_or(|parent| parent.take(amount));
        if !is_granted {
            self.used.fetch_sub(amount, Relaxed);
        }
        is_granted
    }

    fn give_back(&self, amount: usize) {
        self.used.fetch_sub(amount, Relaxed);
        if let Some(parent) = &self.parent {
            parent.give_back(amount);
        }
    }
}

impl Charge {
    /// Adds `amount`, unless that would pass this budget or one that it is a share of.
    #[must_use]
    pub fn grow(&mut self, amount: usize) -> bool {
        let is_granted = self.budget.take(amount);
        if is_granted {
            self.amount += amount;
        }
        is_granted
    }

    pub fn shrink(&mut self, amount: usize) {
        let amount = amount.min(self.amount);
        // The counters are shared between cores, so even taking nothing away has a cost.
        if amount > 0 {
            self.amount -= amount;
            self.budget.give_back(amount);
        }
    }

    pub fn amount(&self) -> usize {
        self.amount
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.shrink(self.amount);
    }
}
