//! One face over each kind of file: toolcell's `contract`, [`plain`] WIT, a WASI [`command`], and an `http_server`.
//!
//! [`GuestHost`] tells which kind a file is, and `Program` hands each call to the module of that kind.

pub mod command;
mod contract;
mod description;
mod host;
mod http_server;
mod linking;
pub mod plain;
mod program;

pub use description::{Description, Kind};
pub use host::{GuestHost, Vet};
pub(crate) use program::Program;
