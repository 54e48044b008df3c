//! The clock that interrupts guests. It has a thread of its own, which no guest can starve.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::thread::{self, Thread};
use std::time::Duration;
use toolcell_core::Supervisor;
use wasmtime::Engine;

const TICK: Duration = Duration::from_millis(1);
/// Waking the thread costs a call microseconds, so it ticks on for this long after the last one.
const TICKS_BEFORE_REST: u32 = 200;

pub(super) struct Ticker {
    shared: Arc<Shared>,
    thread: Thread,
}

#[derive(Default)]
struct Shared {
    cells: AtomicUsize,
    used: AtomicBool,
    resting: AtomicBool,
    stopped: AtomicBool,
}

/// Keeps the clock running until it is dropped.
pub(crate) struct Ticking<'a>(&'a Shared);

impl Ticker {
    pub(super) fn start(engine: Engine, supervisor: &Supervisor) -> std::io::Result<Self> {
        let shared = Arc::<Shared>::default();
        let state = shared.clone();
        let handle = supervisor.thread("ticker", move || {
            while !state.stopped.load(SeqCst) {
                state.resting.store(true, SeqCst);
                if state.cells.load(SeqCst) == 0 && !state.used.swap(false, SeqCst) {
                    thread::park();
                }
                state.resting.store(false, SeqCst);
                for _ in 0..TICKS_BEFORE_REST {
                    thread::sleep(TICK);
                    engine.increment_epoch();
                }
            }
            Ok(())
        })?;
        Ok(Self { shared, thread: handle.thread().clone() })
    }

    pub(super) fn run(&self) -> Ticking<'_> {
        self.shared.cells.fetch_add(1, SeqCst);
        self.shared.used.store(true, SeqCst);
        if self.shared.resting.load(SeqCst) {
            self.thread.unpark();
        }
        Ticking(&self.shared)
    }
}

impl Drop for Ticking<'_> {
    fn drop(&mut self) {
        self.0.cells.fetch_sub(1, SeqCst);
    }
}

impl Drop for Ticker {
    fn drop(&mut self) {
        self.shared.stopped.store(true, SeqCst);
        self.thread.unpark();
    }
}
