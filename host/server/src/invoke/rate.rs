//! `caller-rate`.

use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};
use toolcell_core::{Rate, RateLimiter};

pub(super) struct CallerRates {
    rate: Option<Rate>,
    callers: Mutex<HashMap<Option<Arc<str>>, RateLimiter>>,
}

impl CallerRates {
    pub(super) fn new(rate: Option<Rate>) -> Self {
        Self { rate, callers: Mutex::default() }
    }

    /// The error has the rate, and the time until it would let this caller through.
    pub(super) fn admit(&self, caller: &Option<Arc<str>>) -> Result<(), (Rate, Duration)> {
        let Some(rate) = self.rate else { return Ok(()) };
        let mut callers = self.callers.lock();
        if callers.len() == callers.capacity() {
            let now = Instant::now();
            callers.retain(|_, limiter| !limiter.is_refilled(now));
        }
        let count = rate.count.0.try_into().unwrap_or(u32::MAX);
        callers.entry(caller.clone()).or_default().admit(rate.period.0 / count, count).map_err(|wait| (rate, wait))
    }
}
