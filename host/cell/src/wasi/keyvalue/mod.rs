//! `wasi:keyvalue`: data that outlives a cell. The server keeps it apart for each component and caller.

mod draft;
mod draft2;

use crate::sandbox::CellState;
use wasmtime::component::Linker;

pub(super) fn link(linker: &mut Linker<CellState>) -> wasmtime::Result<()> {
    draft::link(linker)?;
    draft2::link(linker)
}
