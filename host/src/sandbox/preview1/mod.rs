//! WASI preview 1, for core modules.
//!
//! Wasmtime's own implementation calls its file code directly, and so passes by our quotas and guards. The adapter
//! that makes a component of a module loses the exit status, and keeps its state in memory that Go takes for its heap.
//! So these functions translate to the very operations of [`super::files`] that a component calls.

mod descriptors;
mod directory;
mod error;
mod functions;
mod io;
mod lookup;
mod overrides;
mod poll;
mod process;
mod unstable;

pub(super) use process::Process;

use super::State;
use error::{WasiResult, trap};
use overrides::{random_get, replace};
use wasmtime::Linker;
use wasmtime_wasi::p1::wasi_snapshot_preview1;

pub(super) fn link<T: Send + 'static>(linker: &mut Linker<State<T>>) -> wasmtime::Result<()> {
    wasi_snapshot_preview1::add_to_linker(linker, |state: &mut State<T>| &mut state.capabilities)?;
    linker.allow_shadowing(true);
    replace!(linker, "wasi_snapshot_preview1", random_get(buffer, length););
    unstable::link(linker)
}
