//! `wasi:filesystem` at 0.2.

mod convert;
mod descriptor;
mod streams;

pub(super) use convert::guest_error;

use crate::sandbox::CellState;
use wasmtime::component::{HasSelf, Linker};
use wasmtime_wasi::p2::bindings::filesystem;

/// Replaces Wasmtime's interfaces whole, so that a function added to them cannot bypass the server.
pub(super) fn link(linker: &mut Linker<CellState>) -> wasmtime::Result<()> {
    filesystem::types::add_to_linker::<_, HasSelf<CellState>>(linker, |state| state)?;
    filesystem::preopens::add_to_linker::<_, HasSelf<CellState>>(linker, |state| state)
}
