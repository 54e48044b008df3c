//! WASI preview 1, for core modules.
//!
//! Wasmtime's own implementation opens files itself, which a cell may not do. The adapter
//! that makes a component of a module loses the exit status, and keeps its state in memory that Go takes for its heap.
//! So these functions make the very requests to the server that a component's do.

mod directory;
mod error;
mod functions;
mod io;
mod lookup;
mod overrides;
mod poll;
mod strings;
mod unstable;

use crate::sandbox::CellState;
use error::{WasiResult, refused, trap};
use overrides::{random_get, replace};
use wasmtime::Linker;
use wasmtime_wasi::p1::wasi_snapshot_preview1;

pub(super) fn link(linker: &mut Linker<CellState>) -> wasmtime::Result<()> {
    wasi_snapshot_preview1::add_to_linker(linker, |state: &mut CellState| state)?;
    linker.allow_shadowing(true);
    replace!(linker, "wasi_snapshot_preview1", random_get(buffer, length););
    unstable::link(linker)
}
