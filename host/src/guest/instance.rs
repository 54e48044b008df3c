//! The instance of one call. None serves two calls, unless the operator has asked for that with `keep`.

use super::kept::Suspended;
use super::standby::{self, Linked};
use super::world::McpImports;
use super::{GuestCall, KeptCell};
use crate::sandbox::{self, Fault, State, Ticking};
use std::sync::Arc;
use wasmtime::component::{Component, ComponentExportIndex, Instance};

pub(super) type Cell = sandbox::Cell<McpImports>;
pub(super) type Store = wasmtime::Store<State<McpImports>>;
pub(super) type LinkedModule = wasmtime::InstancePre<State<McpImports>>;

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
        let imports =
            McpImports::new(call.context.clone(), call.answers.clone(), call.nested_calls.clone(), is_resumed);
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
        let Some((mut cell, instance)) = standby::take(Some(linked)) else {
            return Ok((Cell::new(call.sandbox.engine(), call.scope), None));
        };
        cell.hand_over(call.scope)?;
        Ok((cell, Some(instance)))
    }

    pub(super) fn for_module(call: &GuestCall<'a>) -> Self {
        drop(standby::take(None));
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
        if let Some(cell) = self.cell.take() {
            standby::retire(cell, self.linked);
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
