//! Rates, by the generic cell rate algorithm: one instant of state each.

use crate::config::Rate;
use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// When it will be as if nothing had happened.
#[derive(Default)]
pub(super) struct Pace(Option<Instant>);

impl Pace {
    /// Lets one more through, `burst` of them at once, or says how long until it would.
    pub(super) fn admit(&mut self, interval: Duration, burst: u32) -> Result<(), Duration> {
        let now = Instant::now();
        let rested = self.0.map_or(now, |rested| rested.max(now)) + interval;
        match (rested - now).checked_sub(interval * burst).filter(|wait| !wait.is_zero()) {
            Some(wait) => return Err(wait),
            None => self.0 = Some(rested),
        }
        Ok(())
    }
}

/// `caller-rate`.
pub(super) struct Limiter {
    rate: Option<Rate>,
    callers: Mutex<HashMap<Option<Arc<str>>, Pace>>,
}

impl Limiter {
    pub(super) fn new(rate: Option<Rate>) -> Self {
        Self { rate, callers: Mutex::default() }
    }

    pub(super) fn admit(&self, caller: &Option<Arc<str>>) -> Result<(), (Rate, Duration)> {
        let Some(rate) = self.rate else { return Ok(()) };
        let mut callers = self.callers.lock();
        if callers.len() == callers.capacity() {
            let now = Some(Instant::now());
            callers.retain(|_, pace| pace.0 > now);
        }
        let count = rate.count.0.try_into().unwrap_or(u32::MAX);
        callers.entry(caller.clone()).or_default().admit(rate.period.0 / count, count).map_err(|wait| (rate, wait))
    }
}
