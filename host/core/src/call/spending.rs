//! How much of its limits on requests and files a call has used.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

#[derive(Default)]
pub struct Spending {
    pub requests: Counter,
    /// Denied requests have spans too, and do not count against `max-requests`.
    pub request_spans: Counter,
    pub lookups: Counter,
    pub transferred: Counter,
    pub files_created: Counter,
    pub written: Counter,
}

#[derive(Default)]
pub struct Counter {
    sum: AtomicUsize,
    /// How many calls beside the first have brought their allowance.
    more_calls: AtomicUsize,
}

impl Counter {
    /// Adds `amount`, and says whether the sum is still within `limit`.
    pub fn admits(&self, amount: usize, limit: usize) -> bool {
        let add = |sum: usize| sum.saturating_add(amount);
        let limit = limit.saturating_mul(1 + self.more_calls.load(Relaxed));
        self.sum.fetch_update(Relaxed, Relaxed, |sum| Some(add(sum))).is_ok_and(|before| add(before) <= limit)
    }
}

impl Spending {
    /// A server's instance outlives its calls, and each of them brings it a new allowance.
    ///
    /// What calls that overlap spend cannot be told apart, so their allowances add up.
    pub fn renew(&self, overlaps: bool) {
        let Self { requests, request_spans, lookups, transferred, files_created, written } = self;
        for counter in [requests, request_spans, lookups, transferred, files_created, written] {
            if overlaps {
                counter.more_calls.fetch_add(1, Relaxed);
            } else {
                [&counter.sum, &counter.more_calls].iter().for_each(|number| number.store(0, Relaxed));
            }
        }
    }
}
