//! A quantity that many share, and that no one of them can use up.

use crate::weak_map::WeakMap;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock, Weak};

/// Bytes, descriptors or streams: the host's total, or one holder's share of a larger budget.
pub struct Budget {
    limit: usize,
    used: AtomicUsize,
    parent: Option<Arc<Budget>>,
    shares: WeakMap<Arc<str>, Budget>,
    reclaimer: OnceLock<Weak<dyn Reclaim>>,
}

/// Holds charges that it can do without.
pub trait Reclaim: Send + Sync {
    /// Drops one charge that counts against `short`, and says whether it had one.
    fn reclaim(&self, short: &Budget) -> bool;
}

/// An amount that returns to its budget when dropped.
pub struct Charge {
    budget: Arc<Budget>,
    amount: usize,
}

impl Budget {
    pub fn new(limit: usize) -> Arc<Self> {
        Arc::new(Self {
            limit,
            used: AtomicUsize::new(0),
            parent: None,
            shares: WeakMap::default(),
            reclaimer: OnceLock::new(),
        })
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
            reclaimer: OnceLock::new(),
        })
    }

    /// Before this budget or one of its shares refuses a charge, `reclaimer` is asked to make room.
    pub fn reclaim_from(&self, reclaimer: Weak<dyn Reclaim>) {
        self.reclaimer.get_or_init(|| reclaimer);
    }

    pub fn empty_charge(self: Arc<Self>) -> Charge {
        Charge { budget: self, amount: 0 }
    }

    pub fn charge(self: Arc<Self>, amount: usize) -> Option<Charge> {
        let mut charge = self.empty_charge();
        charge.grow(amount).then_some(charge)
    }

    fn take_or_reclaim(&self, amount: usize) -> bool {
        while let Err(short) = self.take(amount) {
            let reclaimer = self.lineage().find_map(|budget| budget.reclaimer.get()?.upgrade());
            if amount > short.limit || !reclaimer.is_some_and(|reclaimer| reclaimer.reclaim(short)) {
                return false;
            }
        }
        true
    }

    /// The error is the budget that has no room.
    fn take(&self, amount: usize) -> Result<(), &Self> {
        let within_limit = |used: usize| used.checked_add(amount).filter(|sum| *sum <= self.limit);
        self.used.fetch_update(Relaxed, Relaxed, within_limit).map_err(|_| self)?;
        let taken = self.parent.as_ref().map_or(Ok(()), |parent| parent.take(amount));
        if taken.is_err() {
            self.used.fetch_sub(amount, Relaxed);
        }
        taken
    }

    /// This budget, and those that it is a share of.
    fn lineage(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |budget| budget.parent.as_deref())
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
        let is_granted = self.budget.take_or_reclaim(amount);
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

    pub fn counts_against(&self, budget: &Budget) -> bool {
        self.budget.lineage().any(|own| std::ptr::eq(own, budget))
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
