//! What an instance is given for one call.

use crate::sandbox::{Cell, HostPort, Sandbox};
use parking_lot::Mutex;
use std::sync::Arc;
use toolcell_core::services::HostServices;
use toolcell_core::{Answers, CallScope};
use wasmtime::component::Instance;

/// One entry into a guest.
pub(crate) struct GuestCall<'a> {
    pub(crate) sandbox: &'a Sandbox,
    pub(crate) scope: &'a Arc<CallScope>,
    /// The way to the server. It is absent at load time, when the guest only lists its tools.
    pub(crate) services: Option<Arc<dyn HostServices>>,
    pub(crate) answers: Option<Arc<Answers>>,
    /// With `keep`, the call takes its instance from here if there is one, and leaves it here unless it faults.
    pub(crate) kept: Option<&'a KeptCell>,
}

impl<'a> GuestCall<'a> {
    /// An entry in which the guest only tells what it offers.
    pub(crate) fn at_load(sandbox: &'a Sandbox, scope: &'a Arc<CallScope>) -> Self {
        Self { sandbox, scope, services: None, answers: None, kept: None }
    }

    pub(crate) fn host(&self) -> HostPort {
        HostPort::to(self.services.clone())
    }
}

/// The place where an instance waits between the calls of one caller.
#[derive(Default)]
pub(crate) struct KeptCell(pub(super) Mutex<Option<Suspended>>);

#[derive(Clone, Copy)]
pub(super) enum AnyInstance {
    Component(Instance),
    Module(wasmtime::Instance),
}

pub(super) struct Suspended {
    pub(super) cell: Cell,
    pub(super) instance: AnyInstance,
    pub(super) size: usize,
}

impl KeptCell {
    /// The size of the instance's memory, if there is one. No call pays for that while it waits.
    pub(crate) fn size(&self) -> Option<usize> {
        self.0.lock().as_ref().map(|suspended| suspended.size)
    }
}
