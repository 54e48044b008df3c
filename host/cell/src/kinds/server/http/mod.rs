//! Components that export `wasi:http/incoming-handler` and speak MCP over it.
//!
//! toolcell hands each request to a fresh instance directly, so no socket is involved.

mod call;
mod discovery;
mod endpoint;
mod exchange;

pub(crate) use call::Guest;
pub(in crate::kinds) use discovery::describe;
pub(crate) use endpoint::Endpoint;
pub(in crate::kinds) use exchange::Handler;
