//! Where a guest runs: the engine, and a store for each instance, with its call's limits on it.

mod cell;
mod descriptors;
mod engine;
mod extism;
mod files;
mod host_port;
mod http_relay;
mod limiter;
mod output;
mod pipes;
mod preopens;
mod process;
mod shared;
mod state;
mod ticker;
mod trap;

pub(crate) use cell::Cell;
pub(crate) use descriptors::{Open, PositionedFile};
pub use engine::{EngineKind, KEEP_RESIDENT, engine};
pub use extism::ExtismMemory;
pub(crate) use extism::ExtismState;
pub(crate) use files::{AmbiguousName, Descriptor, FileResult, Folder, FolderListing, OpenFile};
pub(crate) use host_port::HostPort;
pub(crate) use output::{Capture, Printed};
pub(crate) use pipes::Pipes;
pub(crate) use preopens::Preopen;
pub(crate) use process::{CommandLine, Process, ServerStreams};
pub(crate) use shared::Sandbox;
pub(crate) use state::CellState;
pub(crate) use ticker::Ticking;
