//! A fresh instance for each call, made and torn down while the thread has nothing better to do.
//!
//! Most of a small call is Wasmtime's work on the instance. So a thread keeps the cell that it finished last until
//! it is idle. It then tears that down, and makes a new instance of the same component for the next call. No
//! instance serves two calls, unless the operator has asked for that with `keep`.

use super::kept::Suspended;
use super::world::McpImports;
use super::{GuestCall, KeptCell};
use crate::sandbox::{self, Fault, Sandbox, State, Ticking};
use futures_util::FutureExt;
use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use wasmtime::component::{Component, ComponentExportIndex, Instance, InstancePre};

/// Nobody pays for a cell that a thread keeps, so a larger one is torn down at once.
const MAX_KEPT: usize = 64 << 20;

pub(super) type Cell = sandbox::Cell<McpImports>;
pub(super) type Store = wasmtime::Store<State<McpImports>>;
pub(super) type LinkedModule = wasmtime::InstancePre<State<McpImports>>;

thread_local! {
    static STANDBY: RefCell<Standby> = const { RefCell::new(Standby::Unattended) };
}

/// The cell that a thread keeps between calls.
enum Standby {
    /// This thread has never been idle, so it might never tear down what it kept.
    Unattended,
    Empty,
    /// The call has ended. The component is kept if its next instance may be made ahead.
    Finished(Cell, Option<Arc<Linked>>),
    Ready(Cell, Instance, Arc<Linked>),
}

/// A component whose imports are resolved.
pub(super) struct Linked {
    pre: InstancePre<State<McpImports>>,
    /// This turns false once its start-up has turned out to be slow, or to call the host.
    may_start_ahead: AtomicBool,
}

impl Linked {
    pub(super) fn new(pre: InstancePre<State<McpImports>>) -> Arc<Self> {
        Arc::new(Self { pre, may_start_ahead: AtomicBool::new(true) })
    }

    /// Start-up code is guest code, and no call is there to pay for it. So it gets no grant and one time slice.
    /// If it calls the host at all it might have got other answers in its call, and the instance is thrown away.
    fn start_ahead(&self, sandbox: &Sandbox) -> Option<(Cell, Instance)> {
        let _ticking = sandbox.keep_time();
        let mut cell = Cell::new(self.pre.engine(), &sandbox.ungranted_scope());
        let instance = self.pre.instantiate_async(cell.store()).now_or_never();
        let has_called_host = cell.has_used_capabilities() || cell.store().data().imports.is_used;
        if has_called_host || instance.as_ref().is_none_or(Result::is_err) {
            self.may_start_ahead.store(false, Relaxed);
            return None;
        }
        Some((cell, instance?.ok()?))
    }
}

/// For a thread that is about to sleep. It can then send each reply before it pays for the teardown.
pub fn tear_down_finished() {
    drop(STANDBY.replace(Standby::Empty));
}

/// For a thread that is about to sleep, and on which the next call may well start.
pub fn prepare_next(sandbox: &Sandbox) {
    let next = match STANDBY.replace(Standby::Empty) {
        Standby::Finished(cell, Some(linked)) => {
            // The old cell goes first, so that the new one gets its warm slot in the pool.
            drop(cell);
            linked.start_ahead(sandbox).map(|(cell, instance)| Standby::Ready(cell, instance, linked))
        }
        ready @ Standby::Ready(..) => Some(ready),
        _ => None,
    };
    STANDBY.set(next.unwrap_or(Standby::Empty));
}

/// Swaps what this thread keeps, if it keeps anything.
fn replace_standby(new: Standby) -> Option<Standby> {
    let replace = |standby: &RefCell<Standby>| match &mut *standby.borrow_mut() {
        Standby::Unattended => None,
        old => Some(std::mem::replace(old, new)),
    };
    STANDBY.try_with(replace).ok().flatten()
}

/// The cell of one call. Dropping it ends the call's use of it, however far the guest has come.
pub(super) struct ActiveCell<'a> {
    /// This is taken on drop.
    cell: Option<Cell>,
    /// A core module has none. Its instance is cheap to make, and is never made ahead.
    linked: Option<&'a Arc<Linked>>,
    instance: Option<Instance>,
    kept: Option<&'a KeptCell>,
    _ticking: Ticking<'a>,
}

impl<'a> ActiveCell<'a> {
    pub(super) fn open(linked: &'a Arc<Linked>, call: &GuestCall<'a>) -> Result<Self, Fault> {
        let suspended = call.kept.and_then(|kept| kept.0.lock().take());
        let is_resumed = suspended.is_some();
        let (mut cell, instance) = match suspended {
            Some(Suspended { mut cell, instance, size }) => {
                cell.resume(call.scope, size)?;
                (cell, Some(instance))
            }
            None => Self::fresh(linked, call)?,
        };
        let imports = McpImports::new(call.context.clone(), call.answers.clone(), call.others.clone(), is_resumed);
        cell.store().data_mut().imports = imports;
        Ok(Self {
            cell: Some(cell),
            linked: Some(linked),
            instance,
            kept: call.kept,
            _ticking: call.sandbox.keep_time(),
        })
    }

    fn fresh(linked: &Arc<Linked>, call: &GuestCall) -> Result<(Cell, Option<Instance>), Fault> {
        match replace_standby(Standby::Empty) {
            Some(Standby::Ready(mut cell, instance, made_from)) if Arc::ptr_eq(&made_from, linked) => {
                cell.hand_over(call.scope)?;
                Ok((cell, Some(instance)))
            }
            other => {
                drop(other);
                Ok((Cell::new(call.sandbox.engine(), call.scope), None))
            }
        }
    }

    pub(super) fn for_module(call: &GuestCall<'a>) -> Self {
        // The kept cell goes first, so that the new one gets its warm slot in the pool.
        drop(replace_standby(Standby::Empty));
        let cell = Cell::new(call.sandbox.engine(), call.scope);
        Self { cell: Some(cell), linked: None, instance: None, kept: None, _ticking: call.sandbox.keep_time() }
    }

    pub(super) fn cell(&mut self) -> &mut Cell {
        self.cell.as_mut().expect("the cell is there until this is dropped")
    }

    /// Gives the same instance each time.
    pub(super) async fn instantiate(&mut self) -> wasmtime::Result<(&mut Store, Instance)> {
        let linked = self.linked.expect("only a component is instantiated here");
        let instance = match self.instance {
            Some(instance) => instance,
            None => linked.pre.instantiate_async(self.cell().store()).await?,
        };
        self.instance = Some(instance);
        Ok((self.cell().store(), instance))
    }

    /// Ends the call with what the guest returned, or with the reason why it did not.
    pub(super) fn finish<R>(mut self, result: wasmtime::Result<R>) -> Result<R, Fault> {
        let returned = result.map_err(|error| self.cell().fault(&error))?;
        if let Some((kept, instance)) = self.kept.zip(self.instance)
            && let Some(mut cell) = self.cell.take()
        {
            *kept.0.lock() = Some(Suspended { size: cell.suspend(), cell, instance });
        }
        Ok(returned)
    }
}

impl Drop for ActiveCell<'_> {
    fn drop(&mut self) {
        let Some(mut cell) = self.cell.take() else { return };
        let is_small = cell.memory_size() <= MAX_KEPT;
        cell.release();
        if is_small {
            let linked = self.linked.filter(|linked| linked.may_start_ahead.load(Relaxed)).cloned();
            replace_standby(Standby::Finished(cell, linked));
        }
    }
}

/// Finds a function that a component exports, by itself or in an interface.
pub(super) fn export(component: &Component, interface: Option<&str>, function: &str) -> Option<ComponentExportIndex> {
    let interface = match interface {
        Some(name) => Some(component.get_export_index(None, name)?),
        None => None,
    };
    component.get_export_index(interface.as_ref(), function)
}
