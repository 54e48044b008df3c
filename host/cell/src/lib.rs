//! The part of toolcell that runs beside a guest. It has no files, network or store of its own, and reaches the server
//! only through [`toolcell_core::services::HostServices`].
//!
//! Imports point one way, down this list:
//!
//! - [`child`]: how a child process is started and confined, and what the worker and the compiler do.
//! - `executor`: runs one component's calls in this process.
//! - [`kinds`]: a module for each kind of file, which describes such a file and runs a call.
//! - `file`: what a `.wasm` file must pass before it is compiled, and its native code.
//! - `instance`: the instance of one call, and those that wait between calls.
//! - `wasi`: the interfaces that a guest imports.
//! - `sandbox`: the engine, and the store with a call's limits on it.
//!
//! This crate is a part of `toolcell-server`, and has no stable API of its own.

pub mod child;
mod executor;
mod file;
mod instance;
pub mod kinds;
mod sandbox;
mod wasi;

/// The parsers of what guests send, for fuzz targets and property tests.
#[doc(hidden)]
pub mod fuzzing {
    pub use crate::kinds::act::cbor;
    pub use crate::kinds::server::extism::dialect::mend_first;
    pub use crate::sandbox::ExtismMemory;
}

pub use executor::LocalExecutor;
pub use file::Code;
pub use instance::{prepare_next_instance, tear_down_last_instance};
pub use kinds::{Description, GuestHost, Kind};
pub use sandbox::{EngineKind, KEEP_RESIDENT, engine};
