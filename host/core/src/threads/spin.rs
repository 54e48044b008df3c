//! A short wait without sleep, for an answer from another process.
//!
//! Waking a thread on a core that sleeps takes longer than a small call does. With the server and the worker both
//! waiting like this, the benchmark's lone echo takes half the time.

use std::pin::pin;
use std::task::Poll;
use std::time::{Duration, Instant};

/// About as long as a small call takes. It is all the processor time that one wait can waste.
const SPIN: Duration = Duration::from_micros(60);

/// Awaits `future`, and keeps the thread awake for a moment first, as long as `is_worth_it` says so.
///
/// The runtime's other tasks and the machine's other threads get their turns meanwhile.
pub async fn spin_before_sleep<F: Future>(future: F, mut is_worth_it: impl FnMut() -> bool) -> F::Output {
    let (mut future, mut until) = (pin!(future), None);
    while crate::system::cores() > 1 {
        if let Poll::Ready(output) = futures_util::poll!(&mut future) {
            return output;
        }
        tokio::task::yield_now().await;
        if !is_worth_it() || Instant::now() > *until.get_or_insert_with(|| Instant::now() + SPIN) {
            break;
        }
        std::thread::yield_now();
    }
    future.await
}
