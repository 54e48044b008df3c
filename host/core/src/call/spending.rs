//! How much of its limits on requests and files a call has used.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

#[derive(Default)]
pub struct Spending {
    pub requests: Counter,
    /// Denied requests have spans too, and do not count against `max-requests`.
    pub request_spans: Counter,
    pub transferred: Counter,
    pub files_created: Counter,
    pub written: Counter,
}

#[derive(Default)]
pub struct Counter(AtomicUsize);

impl Counter {
    /// Adds `amount`, and says whether the sum is still within `limit`.
    pub fn admits(&self, amount: usize, limit: usize) -> bool {
        let add = |sum: usize| sum.saturating_add(amount);
        self.0.fetch_update(Relaxed, Relaxed, |sum| Some(add(sum))).is_ok_and(|before| add(before) <= limit)
    }
}

impl Spending {
    /// A server's instance outlives its calls, and each of them brings it a new allowance.
    pub fn renew(&self) {
        let Self { requests, request_spans, transferred, files_created, written } = self;
        for counter in [requests, request_spans, transferred, files_created, written] {
            counter.0.store(0, Relaxed);
        }
    }
}
