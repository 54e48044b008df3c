//! Gives freed memory back to the system. Left alone, the allocator keeps it until it next needs a page.

use super::Supervisor;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

/// Calls in quick succession reuse their buffers for this long, with no page faults.
const DELAY: Duration = Duration::from_secs(1);

/// Returns what a thread calls when it has run out of work. An idle server is never woken.
pub(crate) fn start(supervisor: &Supervisor) -> std::io::Result<impl Fn() + Clone + use<>> {
    let is_due = Arc::new(AtomicBool::new(false));
    let flag = is_due.clone();
    let trimmer = supervisor.thread("trimmer", move || {
        loop {
            #[cfg(target_os = "linux")]
            super::allocator::trim();
            thread::park();
            thread::sleep(DELAY);
            flag.store(false, Relaxed);
            mimalloc::collect(true);
        }
    })?;
    let trimmer = trimmer.thread().clone();
    Ok(move || {
        if !is_due.load(Relaxed) && !is_due.swap(true, Relaxed) {
            trimmer.unpark();
        }
    })
}
