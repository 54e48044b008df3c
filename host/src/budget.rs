//! A quantity that many share, and that no one of them can use up.

use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

/// Bytes, descriptors or streams for the whole host.
pub struct Budget {
    total: usize,
    used: AtomicUsize,
    accounts: Mutex<HashMap<Option<Arc<str>>, Weak<Account>>>,
}

/// One holder's part of a [`Budget`].
pub struct Account {
    budget: Arc<Budget>,
    share: usize,
    held: AtomicUsize,
}

/// An amount that returns to its account when dropped.
pub struct Charge {
    account: Arc<Account>,
    amount: usize,
}

impl Budget {
    pub fn new(total: usize) -> Arc<Self> {
        Arc::new(Self { total, used: AtomicUsize::new(0), accounts: Mutex::default() })
    }

    pub fn used(&self) -> usize {
        self.used.load(Relaxed)
    }

    /// A named holder may use three quarters of the total. `None` stands for everyone, and may use it all.
    pub fn account(self: &Arc<Self>, holder: Option<Arc<str>>) -> Arc<Account> {
        let mut accounts = self.accounts.lock();
        if let Some(account) = accounts.get(&holder).and_then(Weak::upgrade) {
            return account;
        }
        if accounts.len() == accounts.capacity() {
            accounts.retain(|_, account| account.strong_count() > 0);
        }
        let share = if holder.is_some() { self.total - self.total / 4 } else { self.total };
        let account = Arc::new(Account { budget: self.clone(), share, held: AtomicUsize::new(0) });
        accounts.insert(holder, Arc::downgrade(&account));
        account
    }
}

impl Account {
    /// A charge of nothing so far.
    pub fn open(self: &Arc<Self>) -> Charge {
        Charge { account: self.clone(), amount: 0 }
    }

    pub fn charge(self: &Arc<Self>, amount: usize) -> Option<Charge> {
        let mut charge = self.open();
        charge.grow(amount).then_some(charge)
    }
}

impl Charge {
    /// Adds `amount`, unless that would pass the holder's share or the total.
    #[must_use]
    pub fn grow(&mut self, amount: usize) -> bool {
        let add = |counter: &AtomicUsize, limit| {
            counter.fetch_update(Relaxed, Relaxed, |now| now.checked_add(amount).filter(|sum| *sum <= limit)).is_ok()
        };
        let Account { budget, share, held } = &*self.account;
        if !add(held, *share) {
            return false;
        }
        if !add(&budget.used, budget.total) {
            held.fetch_sub(amount, Relaxed);
            return false;
        }
        self.amount += amount;
        true
    }

    pub fn shrink(&mut self, amount: usize) {
        let amount = amount.min(self.amount);
        // The counters are shared between cores, so even taking nothing away has a cost.
        if amount == 0 {
            return;
        }
        self.amount -= amount;
        self.account.held.fetch_sub(amount, Relaxed);
        self.account.budget.used.fetch_sub(amount, Relaxed);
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
