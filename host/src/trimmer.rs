//! Gives freed memory back to the system. Left alone, the allocator keeps it until it next needs a page.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

/// Calls in quick succession reuse their buffers for this long, with no page faults.
const DELAY: Duration = Duration::from_secs(1);

static IS_DUE: AtomicBool = AtomicBool::new(false);

/// The thread sleeps until it is asked, so an idle server is never woken. If it cannot start, memory is merely kept.
static TRIMMER: LazyLock<Option<thread::Thread>> = LazyLock::new(|| {
    let trim = || {
        loop {
            thread::park();
            thread::sleep(DELAY);
            IS_DUE.store(false, Relaxed);
            mimalloc::collect(true);
        }
    };
    Some(thread::Builder::new().name("trimmer".into()).spawn(trim).ok()?.thread().clone())
});

/// A thread calls this when it has run out of work.
pub(crate) fn trim_soon() {
    if !IS_DUE.load(Relaxed) && !IS_DUE.swap(true, Relaxed) {
        TRIMMER.iter().for_each(thread::Thread::unpark);
    }
}
