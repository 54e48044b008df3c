//! `wasi:filesystem` at 0.3. Wasmtime's own code for it opens files itself, and is never linked.

mod convert;
mod descriptor;
mod streams;

use crate::sandbox::CellState;
use wasmtime::component::Linker;
use wasmtime_wasi::p3::bindings::filesystem;

pub(super) fn link(linker: &mut Linker<CellState>) -> wasmtime::Result<()> {
    filesystem::types::add_to_linker::<_, descriptor::HasCellState>(linker, |state| state)?;
    filesystem::preopens::add_to_linker::<_, descriptor::HasCellState>(linker, |state| state)
}
