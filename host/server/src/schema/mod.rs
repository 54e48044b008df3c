//! JSON Schemas: those that guests write for their tools, and those of MCP's own types.
//!
//! A value meets up to three checks, each dearer than the last. The [`FastCheck`] vouches for most. The validator
//! runs in this process if its work is sure to be small, and in a checker process if it is not.

mod checker;
mod checker_pool;
mod coerce;
mod explain;
mod fast_check;
mod for_clients;
mod lint;
mod mcp_type;
mod tool;
mod tool_schema;
mod validator;
mod vetting;

pub(crate) use checker::run_checker;
pub(crate) use checker_pool::CheckerPool;
pub use fast_check::FastCheck;
pub use for_clients::rewrite_for_clients;
pub use lint::refusable;
pub(crate) use mcp_type::McpType;
pub(crate) use tool::{Checking, Tool};
pub(crate) use vetting::{vet, vet_again, vet_for_server};
