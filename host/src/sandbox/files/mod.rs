//! Granted folders, and a command's scratch folder. Wasmtime keeps a guest inside them; this adds the bounds that it lacks.

mod descriptor;
mod entries;
mod listing;
mod mounts;
mod open;
mod preopens;
mod quota;
mod scratch;
mod scratch_folder;

pub(super) use entries::ChargedEntries;
pub use mounts::Mount;
pub(super) use quota::FileQuota;
pub use scratch::{Scratch, ScratchPath};
pub use scratch_folder::{ScratchFolder, sweep_scratch_folders};

use super::State;
use super::state::Capabilities;
use wasmtime::component::{HasSelf, Linker};
use wasmtime_wasi::p2::bindings::filesystem;

/// Replaces Wasmtime's interfaces whole, so that a function added to them cannot bypass ours.
pub(super) fn link<T: Send + 'static>(linker: &mut Linker<State<T>>) -> wasmtime::Result<()> {
    filesystem::types::add_to_linker::<_, HasSelf<Capabilities>>(linker, |state| &mut state.capabilities)?;
    filesystem::preopens::add_to_linker::<_, HasSelf<Capabilities>>(linker, |state| &mut state.capabilities)
}
