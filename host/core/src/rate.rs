//! A limit on how often something happens.

use std::time::{Duration, Instant};

/// The generic cell rate algorithm, which does what a token bucket does with one instant of state.
#[derive(Default)]
pub struct RateLimiter {
    /// The time at which the whole burst is available again.
    refilled_at: Option<Instant>,
}

impl RateLimiter {
    /// Lets through `burst` events at once and then one in each `interval`. The error is the wait for the next.
    pub fn admit(&mut self, interval: Duration, burst: u32) -> Result<(), Duration> {
        let now = Instant::now();
        let refilled_at = self.refilled_at.map_or(now, |time| time.max(now)) + interval;
        let wait = (refilled_at - now).saturating_sub(interval * burst);
        if !wait.is_zero() {
            return Err(wait);
        }
        self.refilled_at = Some(refilled_at);
        Ok(())
    }

    /// Whether a new limiter would behave the same, so that this one can be forgotten.
    pub fn is_refilled(&self, now: Instant) -> bool {
        self.refilled_at.is_none_or(|time| time <= now)
    }
}
