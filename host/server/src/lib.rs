//! An MCP server to embed, whose tools run as sandboxed WebAssembly components.
//!
//! Call [`run_child_if_asked`] at the start of `main`. Then describe a [`Server`] with a [`ServerBuilder`], and call it
//! directly, serve it on stdio, or mount it in an axum router. `docs/embedding.md` has an example.
//!
//! [`config`], [`review`] and [`outbound`] are for programs that manage a config file and a folder of tools, as the
//! `toolcell` command does.

mod api;
mod apps;
mod catalog;
pub mod config;
mod executor;
mod front;
mod invoke;
mod jsonrpc;
mod mcp;
pub mod outbound;
mod outcome;
mod own_files;
pub mod review;
mod schema;
mod servers;
mod services;
mod telemetry;

pub use api::{Component, RequestError, Server, ServerBuilder, on_thread_park, run_child_if_asked};
pub use config::{Caller, Folder, HostName};
pub use toolcell_core::idle::set_idle_hook;
pub use toolcell_core::{Allow, Count, Isolation, Limits, Origin, Rate, Size, Time};

/// The parsers, for fuzz targets and property tests. They are no part of the API.
#[doc(hidden)]
pub mod fuzzing {
    pub use crate::executor::read_last_frame;
    pub use crate::front::stdio::Lines;
    pub use crate::invoke::read_returned;
    pub use crate::jsonrpc::*;
    pub use crate::outcome::RoundOutcome;
    pub use crate::own_files::find_section;
    pub use crate::schema::FastCheck;
}
