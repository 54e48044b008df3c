//! One face over each kind of file: toolcell's `contract`, [`plain`] WIT, a WASI [`command`], an MCP `server`, and a
//! provider of `act` tools.
//!
//! [`GuestHost`] tells which kind a file is, and `Program` hands each call to the module of that kind.

pub(crate) mod act;
pub mod command;
mod contract;
mod description;
mod host;
mod linking;
pub mod plain;
mod program;
pub(crate) mod server;

pub use description::{Description, Kind};
pub use host::{GuestHost, Vet};
pub(crate) use program::Program;
