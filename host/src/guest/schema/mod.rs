//! JSON Schemas: those that guests write for their tools, and those of MCP's own types.
//!
//! A value meets up to three checks, each dearer than the last. The [`FastCheck`] vouches for most. The validator
//! runs in this process if its work is sure to be small, and in a checker process if it is not.

mod checker;
mod checker_pool;
mod coerce;
mod explain;
mod fast_check;
mod headers;
mod keywords;
mod lint;
mod mcp_type;
mod tool_schema;
mod validator;

pub use checker::run_checker;
pub use checker_pool::CheckerPool;
pub use fast_check::FastCheck;
pub use headers::MirroredArgument;
pub(super) use headers::{check_header_annotations, mirrored_arguments};
pub use lint::refusable;
pub use mcp_type::McpType;
pub(super) use tool_schema::{CheckError, Schema};
pub(super) use validator::try_to_compile;
