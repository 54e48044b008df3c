//! The cell that a thread holds between calls, so that it is made and torn down when there is nothing better to do.
//!
//! Most of a small call is Wasmtime's work on the instance. So a thread holds the cell that it finished last until
//! it is idle. It then tears that down, and makes a new instance of the same component for the next call.
//!
//! With it a lone echo on stdio takes 44 µs, and without it 64 µs. Under load it gains nothing. Those figures are from
//! `cargo bench -- --binaries`, with the standby switched on and off.

use crate::sandbox::{Cell, CellState, Sandbox};
use futures_util::FutureExt;
use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use wasmtime::component::{Instance, InstancePre};

/// Nobody pays for a cell on standby, so a larger one is torn down at once.
const MAX_STANDBY_BYTES: usize = 64 << 20;

/// One start that runs out of time may only have lost its core to another program.
const SLOW_STARTS: u8 = 4;

thread_local! {
    static STANDBY: RefCell<Standby> = const { RefCell::new(Standby::Unattended) };
}

/// The cell that a thread holds between calls.
enum Standby {
    /// This thread has never been idle, so it might never tear down what it held.
    Unattended,
    Empty,
    /// The call has ended. The component is noted if its next instance may be made ahead.
    Finished(Cell, Option<Arc<Linked>>),
    Ready(Cell, Instance, Arc<Linked>),
}

/// A component whose imports are resolved.
pub(crate) struct Linked {
    sandbox: Arc<Sandbox>,
    pub(super) pre: InstancePre<CellState>,
    /// This reaches zero once its start-up has been slow several times in a row, or has failed or called the host.
    tries_left: AtomicU8,
}

impl Linked {
    pub(crate) fn new(sandbox: Arc<Sandbox>, pre: InstancePre<CellState>) -> Arc<Self> {
        Arc::new(Self { sandbox, pre, tries_left: AtomicU8::new(SLOW_STARTS) })
    }

    /// Start-up code is guest code, and no call is there to pay for it. So it gets no grant and one time slice.
    /// If it calls the host at all it might have got other answers in its call, and the instance is thrown away.
    fn start_ahead(&self) -> Option<(Cell, Instance)> {
        let _ticking = self.sandbox.keep_time();
        let mut cell = Cell::new(self.pre.engine(), &self.sandbox.ungranted_scope());
        let instance = self.pre.instantiate_async(cell.store()).now_or_never();
        let tries_left = match &instance {
            _ if cell.has_called_host() => 0,
            Some(Err(_)) => 0,
            Some(Ok(_)) => SLOW_STARTS,
            None => self.tries_left.load(Relaxed).saturating_sub(1),
        };
        self.tries_left.store(tries_left, Relaxed);
        (tries_left > 0).then_some((cell, instance?.ok()?))
    }
}

/// For a thread that is about to sleep. It can then send each reply before it pays for the teardown.
pub fn tear_down_last_instance() {
    drop(STANDBY.replace(Standby::Empty));
}

/// For a thread that is about to sleep, and on which the next call may well start.
pub fn prepare_next_instance() {
    let next = match STANDBY.replace(Standby::Empty) {
        Standby::Finished(cell, Some(linked)) => {
            // The old cell goes first, so that the new one gets its warm slot in the pool.
            drop(cell);
            linked.start_ahead().map(|(cell, instance)| Standby::Ready(cell, instance, linked))
        }
        ready @ Standby::Ready(..) => Some(ready),
        _ => None,
    };
    STANDBY.set(next.unwrap_or(Standby::Empty));
}

/// Swaps what this thread holds, if it holds anything.
fn replace_standby(new: Standby) -> Option<Standby> {
    let replace = |standby: &RefCell<Standby>| match &mut *standby.borrow_mut() {
        Standby::Unattended => None,
        old => Some(std::mem::replace(old, new)),
    };
    STANDBY.try_with(replace).ok().flatten()
}

/// The instance of `linked` that this thread has made ahead. Any other cell that it holds is torn down, so that the
/// next one gets its warm slot in the pool.
pub(super) fn take(linked: Option<&Arc<Linked>>) -> Option<(Cell, Instance)> {
    match (replace_standby(Standby::Empty)?, linked?) {
        (Standby::Ready(cell, instance, made_from), linked) if Arc::ptr_eq(&made_from, linked) => {
            Some((cell, instance))
        }
        _ => None,
    }
}

/// Takes a cell whose call has ended.
pub(super) fn retire(mut cell: Cell, linked: Option<&Arc<Linked>>) {
    let is_small = cell.memory_size() <= MAX_STANDBY_BYTES;
    cell.release();
    if is_small {
        let linked = linked.filter(|linked| linked.tries_left.load(Relaxed) > 0).cloned();
        replace_standby(Standby::Finished(cell, linked));
    }
}
