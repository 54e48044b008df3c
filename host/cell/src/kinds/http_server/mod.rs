//! Components that export `wasi:http/incoming-handler` and speak MCP over it.
//!
//! toolcell is their client. It hands each request to a fresh instance directly, so no socket is involved.

mod call;
mod endpoint;
mod exchange;
mod listing;
mod nulls;

pub(crate) use call::Guest;
pub(crate) use endpoint::Endpoint;
pub(super) use exchange::Handler;
pub(super) use listing::describe;
