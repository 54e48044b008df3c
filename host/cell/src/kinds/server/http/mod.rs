//! Components that export an HTTP handler of WASI 0.2 or 0.3, and speak MCP over it.
//!
//! toolcell hands each request to a fresh instance directly, so no socket is involved.

mod call;
mod discovery;
mod endpoint;
mod exchange;
mod response;

pub(crate) use call::Guest;
pub(in crate::kinds) use discovery::describe;
pub(crate) use endpoint::Endpoint;
pub(in crate::kinds) use exchange::Handler;
