//! One call's instance, from creation to teardown.

use super::state::Inner;
use super::ticker::Ticking;
use super::{Denial, Fault, FaultKind, Policy, Sandbox, State};
use crate::config::Origin;
use crate::lane;
use std::any::Any;
use std::cell::RefCell;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::Poll;
use std::time::Instant;
use tokio::task::unconstrained;
use tokio::time::sleep;
use wasmtime::{Store, UpdateDeadline};

/// A guest runs for one to two ticks before it yields.
const SLICE: u64 = 2;
/// Room for the host's own structures in one transfer out of a guest, and for a write to a file.
const TRANSFER_SLACK: usize = 1 << 20;
/// A finished cell larger than this is torn down at once.
const MAX_RETIRED: usize = 64 << 20;

thread_local! {
    /// `Some` on a thread that calls [`tidy_up`], with the cell that it finished last.
    static RETIRED: RefCell<Option<Option<Box<dyn Any>>>> = const { RefCell::new(None) };
}

/// Tears down the cell that this thread finished last.
///
/// A thread that calls this whenever it goes idle sends each reply before it pays for the teardown.
pub fn tidy_up() {
    drop(RETIRED.replace(Some(None)));
}

/// What differs from call to call.
#[derive(Default)]
pub struct Setup {
    /// Whose key-value data the guest sees.
    pub caller: Option<Arc<str>>,
    pub args: Vec<String>,
    pub stdin: Vec<u8>,
    /// Whether stdout is the result, and not only something to log.
    pub keep_stdout: bool,
}

/// What the cells of one request did, however they ended.
#[derive(Default)]
pub struct Usage {
    pub peak_memory: usize,
    pub origins: Vec<Origin>,
    pub denials: Vec<Denial>,
    /// Whether a guest with no folder looked for one. Many runtimes do so whether they need one or not.
    pub looked_for_folders: bool,
    /// The ends of the two streams.
    pub stdout: String,
    pub stderr: String,
}

pub struct Cell<'a, T: Default + 'static> {
    /// Taken on drop.
    store: Option<Store<State<T>>>,
    usage: &'a mut Usage,
    _ticking: Ticking<'a>,
}

impl<'a, T: Default + Send> Cell<'a, T> {
    pub fn new(sandbox: &'a Sandbox, policy: &Arc<Policy>, setup: Setup, above: T, usage: &'a mut Usage) -> Self {
        // First, so that this cell gets the same warm slot.
        drop(RETIRED.with_borrow_mut(|retired| retired.as_mut().and_then(Option::take)));
        let limits = policy.limits();
        let mut store = Store::new(&sandbox.engine, State { above, inner: Inner::new(policy.clone(), setup) });
        store.limiter(|state| &mut state.inner.memory);
        store.set_hostcall_fuel(limits.max_output.0 + TRANSFER_SLACK);
        store.set_max_component_handles(limits.max_handles.0);
        store.set_epoch_deadline(SLICE);
        store.epoch_deadline_callback(|_| Ok(UpdateDeadline::YieldCustom(SLICE, Box::pin(lane::step_aside()))));
        Self { store: Some(store), usage, _ticking: sandbox.ticker.run() }
    }

    pub fn store(&mut self) -> &mut Store<State<T>> {
        self.store.as_mut().expect("the store is there until the cell is dropped")
    }

    /// Counts what the host holds for the call against the call's memory.
    pub fn reserve(&mut self, bytes: usize) -> Result<(), Fault> {
        self.store().data_mut().inner.memory.grow(bytes)
    }

    /// All of stdout, if the setup kept it, and the end of stderr.
    pub fn take_output(&mut self) -> (Vec<u8>, String) {
        let wasi = self.store().data().inner.wasi.as_ref();
        wasi.map(|wasi| (wasi.stdout.take_all(), wasi.stderr.tail())).unwrap_or_default()
    }

    /// Gives `work` the call's time. Epochs make guest code yield, so this covers loops and waits alike.
    ///
    /// The caller pins it, since by value this future would hold it twice.
    pub async fn in_time<R>(
        policy: &Policy,
        mut work: Pin<&mut impl Future<Output = wasmtime::Result<R>>>,
    ) -> wasmtime::Result<R> {
        let (limit, start) = (policy.limits().timeout, Instant::now());
        let mut timer = None;
        let timed = poll_fn(|context| {
            if let Poll::Ready(returned) = work.as_mut().poll(context) {
                return Poll::Ready(returned);
            }
            // Most calls end without a pause, and need no timer.
            let timer = timer.get_or_insert_with(|| Box::pin(sleep(limit.0.saturating_sub(start.elapsed()))));
            let late = |()| Err(Fault::limit(FaultKind::Timeout, "ran longer than", limit, "timeout").into());
            // Work that has used up the task's budget must not starve the timer.
            pin!(unconstrained(timer)).poll(context).map(late)
        });
        timed.await
    }

    /// Ends the call with what the guest returned, or with the reason that it did not.
    pub fn finish<R>(mut self, result: wasmtime::Result<R>) -> Result<R, Fault> {
        let reached = self.account();
        let policy = self.store().data().inner.policy.clone();
        match (reached, result) {
            (Some(fault), _) => Err(fault),
            (None, Ok(value)) => Ok(value),
            (None, Err(error)) => Err(Fault::classify(&error, policy.limits(), &self.usage.stderr)),
        }
    }
}

impl<T: Default> Cell<'_, T> {
    /// Moves what the call did into its usage, and lets go of everything but the instance.
    fn account(&mut self) -> Option<Fault> {
        let State { above, inner } = self.store.as_mut()?.data_mut();
        *above = T::default();
        inner.table = Default::default();
        inner.setup = Setup::default();
        inner.memory.shrink(usize::MAX);
        self.usage.peak_memory = self.usage.peak_memory.max(inner.memory.peak);
        let wasi = inner.wasi.take()?;
        let marks = wasi.trail.take();
        self.usage.origins.extend(marks.origins);
        self.usage.denials.extend(marks.denials);
        self.usage.looked_for_folders |= wasi.files.looked_in_vain;
        (self.usage.stdout, self.usage.stderr) = (wasi.stdout.tail(), wasi.stderr.tail());
        marks.fault
    }
}

impl<T: Default> Drop for Cell<'_, T> {
    fn drop(&mut self) {
        self.account();
        if let Some(store) = self.store.take().filter(|store| store.data().inner.memory.peak <= MAX_RETIRED) {
            let _previous = RETIRED.try_with(|retired| retired.borrow_mut().as_mut()?.replace(Box::new(store)));
        }
    }
}
