//! The place where an instance waits between the calls of one caller.

use super::world::McpImports;
use crate::sandbox::Cell;
use parking_lot::Mutex;
use wasmtime::component::Instance;

#[derive(Default)]
pub struct KeptCell(pub(super) Mutex<Option<Suspended>>);

pub(super) struct Suspended {
    pub(super) cell: Cell<McpImports>,
    pub(super) instance: Instance,
    pub(super) size: usize,
}

impl KeptCell {
    /// The size of the instance's memory, if there is one. No call pays for that while it waits.
    pub fn size(&self) -> Option<usize> {
        self.0.lock().as_ref().map(|suspended| suspended.size)
    }
}
