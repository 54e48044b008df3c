//! The instance of one call. None serves two calls, unless the operator has asked for that with `keep`.

use super::call::{AnyInstance, Suspended};
use super::standby::{self, Linked};
use super::{GuestCall, KeptCell};
use crate::sandbox::{Cell, CellState, Ticking};
use std::sync::Arc;
use toolcell_core::Fault;
use wasmtime::component::{Component, ComponentExportIndex, Instance};

pub(crate) type Store = wasmtime::Store<CellState>;
pub(crate) type LinkedModule = wasmtime::InstancePre<CellState>;

/// The cell of one call. Dropping it ends the call's use of it, however far the guest has come.
pub(crate) struct ActiveCell<'a> {
    /// This is taken on drop.
    cell: Option<Cell>,
    /// A core module has none. Its instance is cheap to make, and is never made ahead.
    linked: Option<&'a Arc<Linked>>,
    instance: Option<AnyInstance>,
    kept: Option<&'a KeptCell>,
    ticking: Option<Ticking<'a>>,
}

impl<'a> ActiveCell<'a> {
    pub(crate) fn open(linked: &'a Arc<Linked>, call: &GuestCall<'a>) -> Result<Self, Fault> {
        Self::kept_or_fresh(Some(linked), call)
    }

    pub(crate) fn for_module(call: &GuestCall<'a>) -> Result<Self, Fault> {
        Self::kept_or_fresh(None, call)
    }

    fn kept_or_fresh(linked: Option<&'a Arc<Linked>>, call: &GuestCall<'a>) -> Result<Self, Fault> {
        let suspended = call.kept.and_then(|kept| kept.0.lock().take());
        let size = suspended.as_ref().map(|suspended| suspended.size);
        let (mut cell, instance) = match suspended {
            Some(Suspended { cell, instance, .. }) => (cell, Some(instance)),
            None => Self::fresh(linked, call)?,
        };
        cell.connect(call.services.clone(), call.answers.clone());
        size.map_or(Ok(()), |size| cell.resume(call.scope, size))?;
        Ok(Self { cell: Some(cell), linked, instance, kept: call.kept, ticking: Some(call.sandbox.keep_time()) })
    }

    fn fresh(linked: Option<&Arc<Linked>>, call: &GuestCall) -> Result<(Cell, Option<AnyInstance>), Fault> {
        let Some((mut cell, instance)) = standby::take(linked) else {
            return Ok((Cell::new(&call.sandbox.engine, call.scope), None));
        };
        cell.hand_over(call.scope)?;
        Ok((cell, Some(AnyInstance::Component(instance))))
    }

    /// For a cell that rests between calls. It must not keep the clock's thread awake.
    pub(crate) fn stop_keeping_time(&mut self) {
        self.ticking = None;
    }

    pub(crate) fn cell(&mut self) -> &mut Cell {
        self.cell.as_mut().expect("the cell is there until this is dropped")
    }

    /// Gives the same instance each time.
    pub(crate) async fn instantiate(&mut self) -> wasmtime::Result<(&mut Store, Instance)> {
        let linked = self.linked.expect("only a component is instantiated here");
        let instance = match self.instance {
            Some(AnyInstance::Component(instance)) => instance,
            _ => linked.pre.instantiate_async(self.cell().store()).await?,
        };
        self.instance = Some(AnyInstance::Component(instance));
        Ok((self.cell().store(), instance))
    }

    /// Does the same for a core module.
    pub(crate) async fn instantiate_module(
        &mut self,
        linked: &LinkedModule,
    ) -> wasmtime::Result<(&mut Store, wasmtime::Instance)> {
        let instance = match self.instance {
            Some(AnyInstance::Module(instance)) => instance,
            _ => linked.instantiate_async(self.cell().store()).await?,
        };
        self.instance = Some(AnyInstance::Module(instance));
        Ok((self.cell().store(), instance))
    }

    /// Ends the call with what the guest returned, or with the reason why it did not.
    pub(crate) fn finish<R>(mut self, result: wasmtime::Result<R>) -> Result<R, Fault> {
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
pub(crate) fn export(component: &Component, interface: Option<&str>, function: &str) -> Option<ComponentExportIndex> {
    let interface = match interface {
        Some(name) => Some(component.get_export_index(None, name)?),
        None => None,
    };
    component.get_export_index(interface.as_ref(), function)
}
